#pragma once

#include <string_view>

#include "collectors/perf/event_totals.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// The objects that a backend uses. They outlive it.
struct BackendContext {
  CollectorContext host;
  PerfKernel& kernel;
  const Layout& layout;
  TotalsByCgroup& totals;

  /// The inode of the cgroup's perf_event directory, or 0 if it has none.
  uint64_t cgroup_id(const Cgroup& cgroup) const {
    const size_t hierarchy = host.files.mounts().index_of(Controller::perf_event).value();
    return cgroup.directories.at(hierarchy).inode;
  }
};

enum class Backend { none, cgroup, bpf };

inline std::string_view backend_name(Backend backend) {
  if (backend == Backend::none) return "none";
  return backend == Backend::cgroup ? "cgroup" : "bpf";
}

struct BackendStatus {
  Backend kind = Backend::none;
  size_t descriptors = 0;      ///< perf events that are open
  size_t cgroups_waiting = 0;  ///< without counters, for lack of descriptors
  size_t bpf_entries = 0;      ///< map entries drained by the latest read
};

/// Attributes the layout's software and core events to the selected cgroups' totals.
class PerfBackend : public CgroupObserver {
 public:
  void added(const Cgroup& cgroup) final { changed(cgroup, {}); }
  /// Call after the layout changes. Reads and closes the removed sites, and opens the new ones.
  virtual void apply_layout() = 0;
  /// Opens all queued events now, instead of spreading the work over event loop iterations.
  virtual void finish_opening() {}
  /// Adds all that has been counted up to now to the totals.
  virtual void read() = 0;

  virtual BackendStatus status() const = 0;
};

}  // namespace cgmeter
