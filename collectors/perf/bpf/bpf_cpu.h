#pragma once

#include <vector>

#include "collectors/perf/backend.h"
#include "collectors/perf/bpf/bpf_counters.h"

namespace cgmeter {

/// One CPU's events in the BPF backend. A change of its sites takes three steps: open_missing(), a
/// flush() at which the new events take over, and close_unwanted() once the map has been drained.
class BpfCpu {
 public:
  explicit BpfCpu(int cpu) : cpu_(cpu) {}

  /// Groups that are open already stay open. Returns the first error.
  std::optional<Error> open_missing(const Sites& wanted, const BackendContext& context,
                                    BpfCounters& counters);
  /// Gives up the new groups that have an index of `limit` or more.
  void drop_from(size_t limit);
  /// Returns 0 or an errno.
  [[nodiscard]] int flush(BpfCounters& counters);
  /// Call if the flush() of a change has failed: all its events are then to be opened anew.
  void give_up();
  void close_unwanted(BpfCounters& counters);

  /// Adds a map entry's counts. Until close_unwanted() they go to the slots of the old sites.
  void add(std::span<const Count> counts, EventTotals& totals) const;
  /// Adds what has found the maps full since the last call, and returns how often that happened.
  uint32_t take_overflows(BpfCounters& counters, EventTotals& totals);

  /// One more than the highest index in use.
  size_t index_limit() const;
  size_t descriptors() const;
  void list_slots(std::set<Slot>& slots) const;

 private:
  struct Group {
    std::shared_ptr<const Site> site;  // the one that the map's entries are for; null if it is new
    std::shared_ptr<const Site> next;  // null if it is no longer wanted
    OpenGroup open;
    std::vector<size_t> indexes;
    DescriptorPool::Lease lease;
  };

  std::optional<Error> open(const std::shared_ptr<const Site>& site, const BackendContext& context,
                            BpfCounters& counters);

  int cpu_;
  std::vector<Group> groups_;
  bool state_known_ = false;  // which indexes the program reads on this CPU
  uint32_t overflows_ = 0;    // as of the last flush()
  uint32_t overflows_taken_ = 0;
  std::vector<Count> overflowed_;  // as of the last take_overflows()
};

}  // namespace cgmeter
