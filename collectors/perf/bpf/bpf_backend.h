#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>

#include "collectors/perf/bpf/cpu_classes.h"

namespace cgmeter {

/// Opens one set of perf events on each CPU, and has a BPF program charge their counts to cgroups
/// at context switches. The counts are exact at every level of the cgroup hierarchy, and no
/// descriptor is needed per cgroup.
///
/// Between scrapes the backend interrupts a CPU only if the task that is running there has been
/// moved to another cgroup, or if short-lived cgroups have half filled the BPF maps.
class BpfBackend final : public PerfBackend {
 public:
  /// Fails, with the remedy in the message, where the program doesn't load or attach. `kinds` must
  /// outlive the backend, and may grow before a call of apply_layout().
  static Result<std::unique_ptr<BpfBackend>> create(const BackendContext& context,
                                                    const PmuKinds& kinds);
  /// Returns an error if the kernel doesn't let the BPF program read core PMU events. Software
  /// events can be counted either way, because they need no perf helper.
  static std::optional<Error> why_no_core_events(const CollectorContext& host);

  BpfBackend(const BackendContext& context, const PmuKinds& kinds,
             std::unique_ptr<BpfCounters> counters);

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void apply_layout() override;
  void read() override;
  BackendUsage usage() const;

  /// Sets additional software events, each in its own group. Counting starts at the next
  /// apply_layout().
  void set_extras(CpuGroups extras) { extras_ = std::move(extras); }

 private:
  using Undiscovered = std::unordered_map<uint64_t, EventTotals>;

  /// Opens and closes each CPU's events to match the layout. Returns the first error.
  std::optional<Error> sync_cpus();
  /// Loads a new BPF program if the open events need another shape. Returns the replaced program,
  /// if any.
  std::unique_ptr<BpfCounters> reshape(size_t cpu_classes);
  void forget_ids(const Cgroup& cgroup, size_t kept);
  int flush(int cpu, const CpuClasses& classes);
  /// Flushes every CPU, which switches the CPU to the other buffer and to its class in `classes`.
  /// Returns an errno if no CPU with events could be flushed, and otherwise 0.
  int flush_all(const CpuClasses& classes);
  void flush_moved_tasks();
  void drain();
  /// Drains the idle one of the two BPF buffers into the totals. Also drains `replaced`, the
  /// program that reshape() has replaced, unless that is null.
  void take_charges(BpfCounters* replaced);
  /// Null if the cgroup is filtered out.
  EventTotals* totals_of(uint64_t cgroup_id);
  void start_counting(EventTotals& totals) const;

  BackendContext context_;
  const PmuKinds& kinds_;
  CpuGroups extras_;
  std::unique_ptr<BpfCounters> counters_;
  std::map<int, BpfCpu> cpus_;
  CpuClasses classes_;  // as of the last flush
  bool incomplete_ = false;
  std::unordered_map<uint64_t, const Cgroup*> by_id_;
  // Each Cgroup's kernel cgroup IDs, with the current ID last. On v1 a Cgroup can have several,
  // because it survives the removal of its perf_event directory while another hierarchy has the
  // path. The IDs of earlier directories are kept until the next drain.
  PerCgroup<std::vector<uint64_t>> ids_{context_.host.observers, Until::forgotten};
  // Forgotten cgroups by cgroup ID, kept until the next drain has read their last counts.
  std::unordered_map<uint64_t, Continuity::Key> forgotten_;
  std::map<Continuity::Key, EventTotals> late_counts_;  // forgotten cgroups, during a drain
  // Counts of cgroups that discovery has not reported yet, from the latest two drains.
  std::array<Undiscovered, 2> undiscovered_;
  size_t entries_drained_ = 0;
  Timer move_timer_;
  Timer fill_timer_;
};

}  // namespace cgmeter
