#pragma once

#include <memory>
#include <optional>

#include "collectors/perf/backends.h"
#include "collectors/perf/cgroup/open_cpu_groups.h"
#include "collectors/perf/host/cpu_watch.h"
#include "collectors/perf/samples.h"
#include "collectors/perf/totals/silent_events.h"
#include "metrics/interval/history.h"

namespace cgmeter {

/// The warning that both the log and `cgmeter check` show.
inline constexpr const char* kNoChosenCpuOnline =
    "not counting: none of the CPUs of --perf.cpus is online";

/// A snapshot of how counting is set up on this host.
struct PerfStatus {
  PerfPlan plan;
  Topology topology;
  BackendStatus backend;
  std::string backend_reason;
  std::set<std::string> silent_events;  ///< see SilentEvents::suspects()
};

/// The perf collector: plans the events, tracks CPU hotplug, and turns the backends' counts into
/// series.
class PerfCollector final : public Collector {
 public:
  /// `kernel` is null if the cgroups are plain directories instead of a cgroup filesystem. The
  /// events are then validated but not opened. Throws BadInput for bad events, and BpfUnavailable.
  PerfCollector(const CollectorContext& context, const PerfRequest& request, PerfKernel* kernel);

  /// Plans a new request, but changes nothing yet. Throws BadInput.
  PerfPlan prepare(const PerfRequest& request) const;
  /// Applies the plan from prepare(), after the context's settings have changed.
  void adopt(PerfPlan plan);
  /// Returns once every cgroup that fits the budget is being counted.
  void finish_opening();

  size_t lingering_bytes(const Cgroup& cgroup) const override;
  void forget(const Cgroup& cgroup) override;
  void collect(const Scrape& scrape) override;
  void collect_last(const CgroupSamples& samples) override { add_totals(samples); }
  bool holds_last_counts() const override { return true; }

  const PerfPlan& plan() const { return plan_; }
  BackendStatus backend_status() const;
  PerfStatus status() const;
  /// As of the latest collect().
  const EventCounts& latest() const { return *latest_; }
  /// See Backends::try_bpf(). There must be a backend.
  std::optional<Error> try_bpf() const { return counting_->backends.try_bpf(); }

 private:
  /// The members that exist only if `kernel` is not null.
  struct Counting {
    Counting(PerfCollector& collector, PerfKernel& kernel);

    Retrials retrials;
    ParkedGroups parked;
    BackendContext context;
    CpuWatch cpu_watch;
    Backends backends;
    OpenCpuGroups uncore;
    CpuGroupList uncore_groups;
    DescriptorPool::Lease uncore_lease;
  };

  std::shared_ptr<EventCounts> take_counts(const Scrape& scrape);
  static void add_totals(const CgroupSamples& samples);
  void carry_over(const Continuity::Key& key, EventTotals& totals);
  void check_cpus();
  void mark_schedulable(const CounterGroup& group);
  void lay_out();
  /// Applies the layout to everything but the backends.
  void follow_layout();
  void open_uncore();
  void update_catalog();

  CollectorContext context_;
  PerfKernel* kernel_;
  Topology topology_;
  PerfPlan plan_;
  Layout layout_;
  TotalsByCgroup totals_{context_.observers, Until::forgotten};
  SilentEvents silent_events_;
  std::unique_ptr<Counting> counting_;
  std::set<int> restarted_cpus_;  // not yet applied to the layout
  uint64_t generation_ = 0;       // see EventCatalog
  std::shared_ptr<const EventCatalog> catalog_;
  std::shared_ptr<const EventCounts> latest_ =
      std::make_shared<EventCounts>(EventCounts{Clock::now()});
  History history_;  // for the derived gauges
};

}  // namespace cgmeter
