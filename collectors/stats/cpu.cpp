#include <algorithm>
#include <unordered_map>

#include "collectors/stats/context.h"
#include "collectors/stats/continued_counter.h"
#include "collectors/stats/figures/cpu_time_split.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

const LabelSet kAllCpus{{"cpu", "total"}};

class CpuCollector final : public Collector {
 public:
  explicit CpuCollector(StatsContext& context)
      : values_(context.values),
        figures_(context.figures),
        per_cpu_(context.settings.collects("percpu")),
        hybrid_(values_.is_v2(Controller::unified) && !values_.is_v2(Controller::cpuacct)) {}

  void removed(const Cgroup& cgroup) override {
    times_.erase(&cgroup);
    of_removed_payload_.erase(&cgroup);
  }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) add(samples, &scrape);
  }

  void collect_final(const CgroupSamples& samples) override { add(samples, nullptr); }

  void collect_removed(const CgroupSamples& samples, const RemovedCounts& counts) override {
    const Cgroup& cgroup = samples.cgroup;
    if (is_payload(cgroup)) of_removed_payload_[cgroup.parent] = counts.throttling;
    add_time(samples, counts.cpu_time_is_v1, counts.cpu_time);
    add_throttling(samples, counts.throttling, /*absent_is_none=*/true);
  }

 private:
  using Throttling = decltype(RemovedCounts::throttling);
  struct Times {
    std::array<ContinuedCounter, 3> counters;  // on a hybrid host
    CpuTimeSplit shown;
  };

  void add(const CgroupSamples& samples, const Scrape* scrape) {
    const Cgroup& cgroup = samples.cgroup;
    // On a hybrid host the unified hierarchy accounts for the cgroups that cpuacct lacks.
    const bool on_v1 = values_.has_on_v1(cgroup, Controller::cpuacct);
    const Figures cpu =
        figures_.fetch(on_v1 ? FIGURES_CPU_TIME_V1 : FIGURES_CPU_V2, cgroup, scrape);
    add_time(samples, on_v1, {cpu[CPU_USAGE], cpu[CPU_USER], cpu[CPU_SYSTEM]});

    const Cgroup* payload = payload_of(cgroup);
    if (payload != nullptr && !values_.has(*payload, Controller::cpu)) payload = nullptr;
    const auto has_quota = [&](const Cgroup& level) {
      return figures_.fetch(FIGURES_CPU_LIMITS, level, scrape)[CPU_QUOTA_US].has_value();
    };
    if (!has_quota(cgroup) && (payload == nullptr || !has_quota(*payload))) return;
    const figure_set set = values_.is_v2(Controller::cpu) ? FIGURES_CPU_V2 : FIGURES_THROTTLING_V1;
    Throttling throttling =
        throttling_in(set == FIGURES_CPU_V2 && !on_v1 ? cpu : figures_.fetch(set, cgroup, scrape));
    // Each level counts only its own quota's throttling. Both have the same quota, and may hold the
    // tasks back at once, so a sum would be too much.
    if (payload != nullptr) {
      const Throttling inner = throttling_in(figures_.fetch(set, *payload, scrape));
      for (size_t i = 0; i < inner.size(); ++i) {
        // One level alone could be less than what was served, and the return to both a leap.
        const bool unread = !inner.at(i) && (set != FIGURES_CPU_V2 || has_quota(*payload));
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

  static Throttling throttling_in(const Figures& cpu) {
    return {cpu[CPU_PERIODS], cpu[CPU_THROTTLED_PERIODS], cpu[CPU_THROTTLED], cpu[CPU_BURSTS],
            cpu[CPU_BURST]};
  }

  /// `time` is usage, user and system, in nanoseconds.
  void add_time(const CgroupSamples& samples, bool on_v1, std::array<Number, 3> time) {
    if (on_v1 && per_cpu_) time[0].reset();  // the percpu collector's series take its place
    Times& times = times_[&samples.cgroup];
    for (size_t i = 0; hybrid_ && i < time.size(); ++i)
      time.at(i) = times.counters.at(i).next(on_v1, time.at(i));
    auto& [usage, user, system] = time;
    // The kernel holds both parts up only to what its files have shown. If the sum has fallen too,
    // the counters were reset.
    if (user && system) {
      constexpr uint64_t kRounding = 20'000'000;  // two ticks of cpuacct.stat
      if (*user + *system + kRounding < times.shown.user + times.shown.system) times.shown = {};
      times.shown = at_least({*user, *system}, times.shown);
      user = times.shown.user;
      system = times.shown.system;
    }
    samples.add(kCpuUsage, usage, kAllCpus);
    samples.add(kCpuUser, user);
    samples.add(kCpuSystem, system);
  }

  CgroupValues& values_;
  Fetcher& figures_;
  bool per_cpu_;
  bool hybrid_;
  std::unordered_map<const Cgroup*, Times> times_;
  std::unordered_map<const Cgroup*, Throttling> of_removed_payload_;  // by container
};

}  // namespace

const CollectorFactory make_cpu_collector = stateful<CpuCollector>;

}  // namespace cgmeter
