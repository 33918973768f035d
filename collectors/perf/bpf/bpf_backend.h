#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>

#include "collectors/perf/bpf/bpf_cpu.h"

namespace cgmeter {

/// Opens one set of events on each CPU, and has a BPF program charge them to cgroups at each
/// switch. Exact at every level, with no descriptor for any cgroup.
///
/// Between scrapes the backend interrupts a CPU only if the task that is running there has been
/// moved to another cgroup, or if cgroups that come and go have half filled the maps.
class BpfBackend final : public PerfBackend {
 public:
  /// Fails, with the remedy in the message, where the program doesn't load or attach. `kinds` must
  /// outlive the backend, and may grow before a call of apply_layout().
  static Result<std::unique_ptr<BpfBackend>> create(const BackendContext& context,
                                                    const PmuKinds& kinds);

  BpfBackend(const BackendContext& context, const PmuKinds& kinds, BpfCounters counters);

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void apply_layout() override;
  void read() override;
  BackendUsage usage() const;

  /// More software events, each a group of its own, to count from the next apply_layout() on.
  void set_extras(CpuGroups extras) { extras_ = std::move(extras); }

 private:
  using Undiscovered = std::unordered_map<uint64_t, EventTotals>;

  /// Opens and closes each CPU's events to match the layout. Returns the first error.
  std::optional<Error> sync_cpus();
  /// Loads a program for as many events as there are now, if needed. Returns the old one.
  std::optional<BpfCounters> resize();
  void forget_ids(const Cgroup& cgroup, size_t kept);
  bool flush(BpfCpu& cpu);
  void flush_moved_tasks();
  void drain();
  /// Empties the buffer that is no longer in use, and that of a program that has been replaced.
  void take_charges(BpfCounters* replaced);
  void add_counts(uint64_t cgroup_id, const BpfCpu& cpu, std::span<const Count> counts);
  void start_counting(EventTotals& totals) const;

  BackendContext context_;
  const PmuKinds& kinds_;
  CpuGroups extras_;
  BpfCounters counters_;
  std::map<int, BpfCpu> cpus_;
  std::set<Slot> slots_;
  bool incomplete_ = false;
  std::unordered_map<uint64_t, const Cgroup*> by_id_;
  // Each cgroup's IDs, the current one last. On v1 a cgroup outlives its perf_event directory while
  // another hierarchy has the path, and the IDs of earlier directories stay until the next drain.
  PerCgroup<std::vector<uint64_t>> ids_{context_.host.observers, Until::forgotten};
  // Forgotten cgroups, by ID, until the next drain has brought their last counts.
  std::unordered_map<uint64_t, Continuity::Key> forgotten_;
  std::map<Continuity::Key, EventTotals> late_counts_;  // during a drain
  // Counts of cgroups that discovery has not reported yet, from the latest two drains.
  std::array<Undiscovered, 2> undiscovered_;
  size_t entries_drained_ = 0;
  Timer move_timer_;
  Timer fill_timer_;
};

}  // namespace cgmeter
