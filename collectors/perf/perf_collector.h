#pragma once

#include <memory>
#include <optional>

#include "collectors/perf/backend.h"
#include "collectors/perf/cpu_watch.h"
#include "collectors/perf/open_sites.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// The perf collector: plans the events, follows the CPUs, and turns a backend's counts into
/// series.
class PerfCollector final : public Collector {
 public:
  /// `kernel` is null where the cgroups are plain directories; the events are then only checked.
  /// Throws BadInput for bad events, and BpfUnavailable.
  PerfCollector(const CollectorContext& context, const PerfRequest& request, PerfKernel* kernel);

  /// Tries a new request without changing anything. Throws BadInput.
  PerfPlan prepare(const PerfRequest& request) const;
  /// Follows a change of the context's settings, with the plan that prepare() made.
  void adopt(PerfPlan plan);
  /// Returns once every cgroup that has room is being counted.
  void finish_opening();

  void added(Cgroup& cgroup) override;
  void changed(Cgroup& cgroup, std::string_view file) override;
  void removed(Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void collect(const Scrape& scrape, Reading& reading) override;

  const PerfPlan& plan() const { return plan_; }
  const Topology& topology() const { return topology_; }
  const Layout& layout() const { return layout_; }
  /// As of the latest collect(). Null if the cgroup is not counted.
  const Tally* tally(const Cgroup& cgroup) const;
  BackendStatus status() const;
  /// Why that backend.
  const std::string& backend_reason() const { return backend_reason_; }

 private:
  void follow_cpus();
  void lay_out();
  void open_uncore();

  CollectorContext context_;
  PerfKernel* kernel_;
  Topology topology_;
  PerfPlan plan_;
  Layout layout_;
  Tallies tallies_;
  std::optional<CpuWatch> cpu_watch_;
  std::set<int> restarted_cpus_;  // that the layout doesn't reflect yet
  std::unique_ptr<PerfBackend> backend_;
  std::string backend_reason_;
  OpenSites uncore_;
  DescriptorPool::Lease uncore_lease_;
  Clock::time_point interval_start_ = Clock::now();
  bool events_changed_ = false;  // in this interval, so their rates can't be compared
};

}  // namespace cgmeter
