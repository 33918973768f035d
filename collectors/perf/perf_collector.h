#pragma once

#include <memory>
#include <optional>

#include "collectors/perf/backend.h"
#include "collectors/perf/cpu_watch.h"
#include "collectors/perf/open_sites.h"
#include "collectors/perf/samples.h"

namespace cgmeter {

/// Thrown if --perf.backend=bpf is set and the BPF program can't be loaded.
class BpfUnavailable : public Failure {
 public:
  using Failure::Failure;
};

/// How many descriptors the cgroup backend may hold.
size_t descriptor_budget(const CollectorContext& host);

/// A snapshot of how counting is set up on this host.
struct PerfStatus {
  PerfPlan plan;
  Topology topology;
  BackendStatus backend;
  std::string backend_reason;
  size_t descriptors_per_container = 0;  ///< with the cgroup backend
  bool counts_core_events = false;
};

/// The perf collector: plans the events, tracks CPU hotplug, and turns a backend's counts into
/// series.
class PerfCollector final : public Collector {
 public:
  /// `kernel` is null where the cgroups are plain directories; the events are then only checked.
  /// Throws BadInput for bad events, and BpfUnavailable.
  PerfCollector(const CollectorContext& context, const PerfRequest& request, PerfKernel* kernel);

  /// Plans a new request without applying it. Throws BadInput.
  PerfPlan prepare(const PerfRequest& request) const;
  /// Applies the plan from prepare(), after the context's settings have changed.
  void adopt(PerfPlan plan);
  /// Returns once every cgroup that fits the budget is being counted.
  void finish_opening();

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void collect(const Scrape& scrape) override;

  const PerfPlan& plan() const { return plan_; }
  BackendStatus backend_status() const { return backend_ ? backend_->status() : BackendStatus{}; }
  PerfStatus status() const;
  /// As of the latest collect().
  const EventCounts& latest() const { return *latest_; }
  /// Loads and unloads the BPF backend. Returns the error if loading fails.
  std::optional<Error> try_bpf() const;

 private:
  /// Sets backend_ and backend_reason_ according to --perf.backend.
  void choose_backend();
  void check_cpus();
  void lay_out();
  void open_uncore();
  void update_catalog();

  CollectorContext context_;
  PerfKernel* kernel_;
  Topology topology_;
  PerfPlan plan_;
  Layout layout_;
  TotalsByCgroup totals_;
  std::optional<CpuWatch> cpu_watch_;
  std::set<int> restarted_cpus_;  // not yet applied to the layout
  std::unique_ptr<PerfBackend> backend_;
  std::string backend_reason_;
  OpenSites uncore_;
  DescriptorPool::Lease uncore_lease_;
  uint64_t generation_ = 0;  // see EventCatalog
  std::shared_ptr<const EventCatalog> catalog_;
  std::shared_ptr<const EventCounts> latest_ =
      std::make_shared<EventCounts>(EventCounts{Clock::now()});
  CountHistory history_{latest_};
};

}  // namespace cgmeter
