#include <algorithm>
#include <unordered_map>

#include "collectors/stats/context.h"
#include "collectors/stats/continued_counter.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kCfsBurstPeriods{"container_cpu_cfs_burst_periods_total", Family::counter,
                                  Family::count, "Quota periods in which saved quota was spent."};
constexpr Family kCfsBurst{"container_cpu_cfs_burst_seconds_total", Family::counter,
                           Family::nanoseconds, "CPU time above the quota, from saved quota."};

const LabelSet kAllCpus{{"cpu", "total"}};
constexpr uint64_t kNanosecondsPerTick = 10'000'000;  // USER_HZ is 100

constexpr auto kCpuacctKeys = std::to_array<std::string_view>({"user", "system"});
constexpr auto kThrottlingKeysV1 = std::to_array<std::string_view>(
    {"nr_periods", "nr_throttled", "throttled_time", "nr_bursts", "burst_time"});
constexpr auto kCpuStatKeysV2 =
    std::to_array<std::string_view>({"usage_usec", "user_usec", "system_usec", "nr_periods",
                                     "nr_throttled", "throttled_usec", "nr_bursts", "burst_usec"});

class CpuCollector final : public Collector {
 public:
  explicit CpuCollector(StatsContext& context)
      : values_(context),
        per_cpu_(context.settings.collects("percpu")),
        hybrid_(values_.is_v2(Controller::unified) && !values_.is_v2(Controller::cpuacct)) {}

  void removed(const Cgroup& cgroup) override {
    times_.erase(&cgroup);
    of_removed_payload_.erase(&cgroup);
  }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) add(samples);
  }

  void collect_final(const CgroupSamples& samples) override { add(samples); }

  void collect_removed(const CgroupSamples& samples, const RemovedCounts& counts) override {
    const Cgroup& cgroup = samples.cgroup;
    if (is_payload(cgroup)) of_removed_payload_[cgroup.parent] = counts.throttling;
    add_time(cgroup, samples, false, counts.cpu_time);
    add_throttling(samples, counts.throttling, /*absent_is_none=*/true);
  }

 private:
  using CpuStat = std::array<Number, kCpuStatKeysV2.size()>;
  using Throttling = std::array<Number, kThrottlingKeysV1.size()>;  // times in nanoseconds

  void add(const CgroupSamples& samples) {
    const Cgroup& cgroup = samples.cgroup;
    std::optional<CpuStat> stat;
    // On a hybrid host the unified hierarchy accounts for the cgroups that cpuacct lacks.
    if (values_.has_on_v1(cgroup, Controller::cpuacct)) {
      add_time_v1(cgroup, samples);
    } else {
      stat = read_stat_v2(cgroup);
      const auto time = [&](size_t i) {
        return multiplied(stat->at(i), kNanosecondsPerMicrosecond);
      };
      add_time(cgroup, samples, false, {time(0), time(1), time(2)});
    }
    const Cgroup* payload = payload_of(cgroup);
    if (payload != nullptr && !values_.has(*payload, Controller::cpu)) payload = nullptr;
    if (!has_quota(cgroup) && (payload == nullptr || !has_quota(*payload))) return;
    Throttling throttling = read_throttling(cgroup, stat);
    // Each level counts only its own quota's throttling. Both have the same quota, and may hold the
    // tasks back at once, so a sum would be too much.
    if (payload != nullptr) {
      const Throttling inner = read_throttling(*payload, std::nullopt);
      for (size_t i = 0; i < inner.size(); ++i) {
        // One level alone could be less than what was served, and the return to both a leap.
        const bool unread =
            !inner.at(i) && (!values_.is_v2(Controller::cpu) || has_quota(*payload));
        throttling.at(i) = unread ? std::nullopt : std::max(throttling.at(i), inner.at(i));
      }
    }
    add_throttling(samples, throttling, /*absent_is_none=*/false);
  }

  /// A value that could not be read stays absent, as a removed payload's alone may be too low.
  void add_throttling(const CgroupSamples& samples, Throttling throttling,
                      bool absent_is_none) const {
    const auto inner = of_removed_payload_.find(&samples.cgroup);
    for (size_t i = 0; inner != of_removed_payload_.end() && i < throttling.size(); ++i) {
      Number& value = throttling.at(i);
      if (value || absent_is_none) value = std::max(value, inner->second.at(i));
    }
    samples.add(kCfsPeriods, throttling[0]);
    samples.add(kCfsThrottledPeriods, throttling[1]);
    samples.add(kCfsThrottled, throttling[2]);
    samples.add(kCfsBurstPeriods, throttling[3]);
    samples.add(kCfsBurst, throttling[4]);
  }

  CpuStat read_stat_v2(const Cgroup& cgroup) {
    return values_.keyed(cgroup, Controller::unified, "cpu.stat", kCpuStatKeysV2);
  }

  /// `stat` is the cgroup's, if it has been read already.
  Throttling read_throttling(const Cgroup& cgroup, std::optional<CpuStat> stat) {
    if (!values_.is_v2(Controller::cpu))
      return values_.keyed(cgroup, Controller::cpu, "cpu.stat", kThrottlingKeysV1);

    if (!stat) stat = read_stat_v2(cgroup);
    const auto& [usage, user, system, periods, throttled, throttled_us, bursts, burst_us] = *stat;
    return {periods, throttled, multiplied(throttled_us, kNanosecondsPerMicrosecond), bursts,
            multiplied(burst_us, kNanosecondsPerMicrosecond)};
  }

  bool has_quota(const Cgroup& cgroup) {
    if (!values_.is_v2(Controller::cpu)) {
      return values_.limit(cgroup, Controller::cpu, "cpu.cfs_quota_us").value_or(kUnlimited) !=
             kUnlimited;
    }
    const auto bandwidth = values_.setting(cgroup, Controller::cpu, "cpu.max", parse_cpu_max);
    return bandwidth && bandwidth->quota_us != kUnlimited;
  }

  void add_time_v1(const Cgroup& cgroup, const CgroupSamples& samples) {
    const Number usage =
        per_cpu_ ? Number() : values_.number(cgroup, Controller::cpuacct, "cpuacct.usage");
    const auto [user, system] =
        values_.keyed(cgroup, Controller::cpuacct, "cpuacct.stat", kCpuacctKeys);
    add_time(
        cgroup, samples, true,
        {usage, multiplied(user, kNanosecondsPerTick), multiplied(system, kNanosecondsPerTick)});
  }

  /// `time` is usage, user and system, in nanoseconds.
  void add_time(const Cgroup& cgroup, const CgroupSamples& samples, bool on_v1,
                std::array<Number, 3> time) {
    if (hybrid_) {
      std::array<ContinuedCounter, 3>& counters = times_[&cgroup];
      for (size_t i = 0; i < time.size(); ++i) time.at(i) = counters.at(i).next(on_v1, time.at(i));
    }
    samples.add(kCpuUsage, time[0], kAllCpus);
    samples.add(kCpuUser, time[1]);
    samples.add(kCpuSystem, time[2]);
  }

  CgroupValues values_;
  bool per_cpu_;
  bool hybrid_;
  std::unordered_map<const Cgroup*, std::array<ContinuedCounter, 3>> times_;
  std::unordered_map<const Cgroup*, Throttling> of_removed_payload_;  // by container
};

}  // namespace

const CollectorFactory make_cpu_collector = stateful<CpuCollector>;

}  // namespace cgmeter
