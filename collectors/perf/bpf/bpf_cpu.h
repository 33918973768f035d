#pragma once

#include <vector>

#include "collectors/perf/backend.h"
#include "collectors/perf/bpf/bpf_counters.h"

namespace cgmeter {

/// One CPU's events in the BPF backend. Changing the CPU's groups takes three steps:
/// open_missing(), then a flush() at which the program starts to read the new events, then
/// close_unwanted() once the map has been drained.
class BpfCpu {
 public:
  explicit BpfCpu(int cpu) : cpu_(cpu) {}

  /// Groups that are open already stay open. Returns the first error.
  std::optional<Error> open_missing(const CpuGroups& wanted, const BackendContext& context,
                                    BpfCounters& counters);
  /// Marks every group that has an index of `limit` or more as unwanted.
  void drop_from(size_t limit);
  /// Returns 0 or an errno.
  [[nodiscard]] int flush(BpfCounters& counters);
  /// Call if the flush() during a change has failed. Marks every group as unwanted, so that
  /// close_unwanted() closes all and the next change reopens them.
  void give_up();
  void close_unwanted(BpfCounters& counters);

  /// Adds a map entry's counts to `totals`. During a change the counts go to the slots of the old
  /// groups, until close_unwanted() is called.
  void add(std::span<const Count> counts, EventTotals& totals) const;
  /// Adds to `totals` the counts since the last call that no cgroup got because the maps were full.
  /// Returns the number of charges that overflowed in that time.
  uint32_t take_overflows(BpfCounters& counters, EventTotals& totals);

  /// One more than the highest index in use.
  size_t index_limit() const;
  size_t descriptors() const;
  void list_slots(std::set<Slot>& slots) const;

 private:
  struct Group {
    // The group as it was when the map's entries were counted. Null for a newly opened group.
    std::shared_ptr<const CpuGroup> cpu_group;
    // Becomes `cpu_group` in close_unwanted(). Null if the group is to be closed.
    std::shared_ptr<const CpuGroup> next;
    OpenGroup open;
    std::vector<size_t> indexes;
    DescriptorPool::Lease lease;
  };

  std::optional<Error> open(const std::shared_ptr<const CpuGroup>& cpu_group,
                            const BackendContext& context, BpfCounters& counters);

  int cpu_;
  std::vector<Group> groups_;
  // Whether we know which indexes the program reads on this CPU.
  bool state_known_ = false;
  uint32_t overflows_ = 0;  // the program's count of overflows, as of the last flush()
  uint32_t overflows_taken_ = 0;
  std::vector<Count> overflowed_;  // the overflowed counts, as of the last take_overflows()
};

}  // namespace cgmeter
