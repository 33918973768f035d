#pragma once

#include <vector>

#include "collectors/perf/backend.h"
#include "collectors/perf/bpf/bpf_counters.h"

namespace cgmeter {

/// Describes the event at one index of a CPU's part of the perf event array: the slot that gets its
/// counts, and how the event is read.
struct IndexUse {
  Slot slot = kNoSlot;
  counters_source source = COUNTERS_UNUSED;
  bool unschedulable = false;

  auto operator<=>(const IndexUse&) const = default;
};
/// Indexed by event. CPUs with equal IndexUses form a class.
using IndexUses = std::vector<IndexUse>;

/// The cheapest source that gives the same count as a read of the group's leader would.
counters_source source_of(const CounterGroup& group);

/// One CPU's events in the BPF backend. Changing the CPU's groups takes three steps:
/// open_missing(), then a flush() at which the program starts to read the new events, then
/// close_unwanted().
class BpfCpu {
 public:
  explicit BpfCpu(int cpu) : cpu_(cpu) {}

  /// Groups that are open already stay open. Returns the first error.
  std::optional<Error> open_missing(const CpuGroups& wanted, const BackendContext& context,
                                    BpfCounters& counters);
  /// Widens `shape` to fit every open group, wanted or not.
  void widen(BpfLoadParams& shape) const;
  /// Marks every group that doesn't fit the shape as unwanted.
  void drop_beyond(const BpfLoadParams& shape);
  /// The use of each index, for the wanted groups only.
  IndexUses uses() const;
  /// Returns 0 or an errno. After an error every group is unwanted.
  [[nodiscard]] int flush(BpfCounters& counters, uint32_t cpu_class);
  void close_unwanted(BpfCounters& counters);

  size_t descriptors() const;

 private:
  struct Group {
    std::shared_ptr<const CpuGroup> cpu_group;
    bool is_wanted = true;
    OpenGroup open;
    std::vector<size_t> indexes;
    DescriptorPool::Lease lease;
  };

  std::optional<Error> open(const std::shared_ptr<const CpuGroup>& cpu_group,
                            const BackendContext& context, BpfCounters& counters);

  int cpu_;
  std::vector<Group> groups_;
  // Set if both the flush and the stop of this CPU failed. The BPF program then still reads the old
  // plan's perf_events by their kernel addresses, so no event may be closed and no index reused.
  bool follows_old_plan_ = false;
};

}  // namespace cgmeter
