#pragma once

#include <string_view>

#include "collectors/perf/tally.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// What a backend works with. All of it outlives the backend.
struct BackendContext {
  CollectorContext host;
  PerfKernel& kernel;
  const Layout& layout;
  Tallies& tallies;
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
  size_t bpf_entries = 0;      ///< that the latest read took from the map
};

/// Attributes the layout's software and core events to the selected cgroups' tallies.
class PerfBackend : public CgroupObserver {
 public:
  /// The layout has changed: take a last reading of the sites that went, and open the new ones.
  virtual void follow_layout() = 0;
  /// Does now the opening that would be spread over the event loop's turns.
  virtual void finish_opening() {}
  /// Adds all that has been counted up to now to the tallies.
  virtual void read() = 0;

  virtual BackendStatus status() const = 0;
};

}  // namespace cgmeter
