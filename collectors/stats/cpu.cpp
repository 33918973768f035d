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
        times_(context.observers, Until::removed),
        of_removed_payload_(context.observers, Until::removed),
        per_cpu_(context.settings.collects("percpu")),
        hybrid_(values_.is_v2(Controller::unified) && !values_.is_v2(Controller::cpuacct)) {}

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) add(samples, &scrape);
  }

  void collect_last(const CgroupSamples& samples) override { add(samples, nullptr); }

 private:
  using Throttling = std::optional<throttling_figures>;
  struct Times {
    ContinuedCounter usage, user, system;  // on a hybrid host
    CpuTimeSplit shown;
  };

  void add(const CgroupSamples& samples, const Scrape* scrape) {
    const Cgroup& cgroup = samples.cgroup;
    const CpuFigures cpu = figures_.cpu(cgroup, scrape);
    add_time(samples, cpu.time_is_v1, cpu.time);
    if (cgroup.removed && is_payload(cgroup)) of_removed_payload_[cgroup.parent] = cpu.throttling;
    const Throttling throttling = larger_of(cpu.throttling, throttling_of_payload(cgroup, scrape));
    if (!throttling) return;
    samples.add(kCfsPeriods, throttling->periods);
    samples.add(kCfsThrottledPeriods, throttling->throttled_periods);
    samples.add(kCfsThrottled, throttling->throttled_time);
    samples.add(kCfsBurstPeriods, throttling->bursts);
    samples.add(kCfsBurst, throttling->burst_time);
  }

  Throttling throttling_of_payload(const Cgroup& container, const Scrape* scrape) {
    const auto removed = of_removed_payload_.find(&container);
    const Cgroup* payload = payload_of(container);
    return larger_of(removed != of_removed_payload_.end() ? removed->second : std::nullopt,
                     payload != nullptr ? figures_.throttling(*payload, scrape) : std::nullopt);
  }

  /// A container and its payload have the same quota, and each counts only the throttling by its
  /// own. Both may throttle the tasks at once, so a sum would be too high. If one of them can't be
  /// read, the figure is unknown: the other's alone could be lower than the value served before,
  /// and the counter would then jump at the next reading.
  static Throttling larger_of(const Throttling& first, const Throttling& second) {
    if (!first || !second) return first ? first : second;
    return combine_sets(*first, *second,
                        [](Number a, Number b) { return a && b ? std::max(a, b) : std::nullopt; });
  }

  void add_time(const CgroupSamples& samples, bool on_v1, const cpu_time_figures& time) {
    Number usage = on_v1 && per_cpu_ ? std::nullopt : time.usage;  // percpu's series replace it
    Number user = time.user;
    Number system = time.system;
    Times& times = times_[&samples.cgroup];
    if (hybrid_) {
      usage = times.usage.next(on_v1, usage);
      user = times.user.next(on_v1, user);
      system = times.system.next(on_v1, system);
    }
    // The kernel keeps user and system time from falling only below what its files have shown, and
    // BPF reads no file. So this does the same. If the sum has fallen too, the counters were reset.
    if (user && system) {
      constexpr uint64_t kRounding = 2 * kCpuacctTickNs;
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
  PerCgroup<Times> times_;
  PerCgroup<Throttling> of_removed_payload_;  // by container
  bool per_cpu_;
  bool hybrid_;
};

}  // namespace

const CollectorFactory make_cpu_collector = stateful<CpuCollector>;

}  // namespace cgmeter
