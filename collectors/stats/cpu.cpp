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

  void removed(const Cgroup& cgroup) override { times_.erase(&cgroup); }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      // On a hybrid host the unified hierarchy accounts for the cgroups that cpuacct lacks.
      const bool time_on_v1 = values_.has_on_v1(cgroup, Controller::cpuacct);
      const bool quota_on_v2 = has_quota_v2(cgroup);
      if (time_on_v1) add_time_v1(cgroup, samples);
      if (has_quota_v1(cgroup)) {
        const auto stat = values_.keyed(cgroup, Controller::cpu, "cpu.stat", kThrottlingKeysV1);
        add_throttling(samples, stat, 1);
      }
      if (time_on_v1 && !quota_on_v2) continue;

      const auto stat = values_.keyed(cgroup, Controller::unified, "cpu.stat", kCpuStatKeysV2);
      if (!time_on_v1) {
        const auto time = [&](size_t i) {
          return multiplied(stat.at(i), kNanosecondsPerMicrosecond);
        };
        add_time(cgroup, samples, false, {time(0), time(1), time(2)});
      }
      if (quota_on_v2) {
        add_throttling(samples, std::span(stat).last<5>(), kNanosecondsPerMicrosecond);
      }
    }
  }

 private:
  bool has_quota_v1(const Cgroup& cgroup) {
    return !values_.is_v2(Controller::cpu) &&
           values_.limit(cgroup, Controller::cpu, "cpu.cfs_quota_us").value_or(kUnlimited) !=
               kUnlimited;
  }

  bool has_quota_v2(const Cgroup& cgroup) {
    if (!values_.is_v2(Controller::cpu)) return false;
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

  /// `stat` is in the order of kThrottlingKeysV1.
  static void add_throttling(const CgroupSamples& samples, std::span<const Number, 5> stat,
                             uint64_t nanoseconds_per_unit) {
    samples.add(kCfsPeriods, stat[0]);
    samples.add(kCfsThrottledPeriods, stat[1]);
    samples.add(kCfsThrottled, multiplied(stat[2], nanoseconds_per_unit));
    samples.add(kCfsBurstPeriods, stat[3]);
    samples.add(kCfsBurst, multiplied(stat[4], nanoseconds_per_unit));
  }

  CgroupValues values_;
  bool per_cpu_;
  bool hybrid_;
  std::unordered_map<const Cgroup*, std::array<ContinuedCounter, 3>> times_;
};

}  // namespace

const CollectorFactory make_cpu_collector = stateful<CpuCollector>;

}  // namespace cgmeter
