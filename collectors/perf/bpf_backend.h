#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>

#include "collectors/perf/backend.h"
#include "collectors/perf/bpf_counters.h"

namespace cgmeter {

/// Opens one set of events on each CPU, and has a BPF program charge them to cgroups at each
/// switch. Exact at every level, with no descriptor for any cgroup.
class BpfBackend final : public PerfBackend {
 public:
  /// Fails, with the remedy in the message, where the program doesn't load or attach.
  static Result<std::unique_ptr<BpfBackend>> create(const BackendContext& context);

  BpfBackend(const BackendContext& context, BpfCounters counters);

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void apply_layout() override;
  void read() override;
  BackendStatus status() const override;

 private:
  struct CpuEvents {
    Sites sites;
    std::vector<Slot> slots;  // by the events' index in the BPF maps
    std::vector<OpenGroup> groups;
    DescriptorPool::Lease lease;
    uint32_t overflows = 0;
    std::vector<Count> overflowed;
  };
  using Undiscovered = std::unordered_map<uint64_t, EventTotals>;

  /// Opens and closes each CPU's events to match the layout. Returns the first error.
  std::optional<Error> sync_cpus();
  Result<CpuEvents> open_cpu(int cpu, const Sites& sites);
  void flush_cpus();
  void take_overflows(int cpu, CpuEvents& events, uint32_t overflows);
  void drain();
  void add_counts(uint64_t cgroup_id, const CpuEvents& events, std::span<const Count> counts);
  void start_counting(EventTotals& totals) const;

  BackendContext context_;
  BpfCounters counters_;
  std::map<int, CpuEvents> cpus_;
  bool incomplete_ = false;
  std::unordered_map<uint64_t, const Cgroup*> by_id_;
  std::unordered_map<const Cgroup*, uint64_t> ids_;
  // Counts of cgroups that discovery has not reported yet, from the latest two drains.
  std::array<Undiscovered, 2> undiscovered_;
  size_t entries_drained_ = 0;
  Timer flush_timer_;
  Timer drain_timer_;
};

}  // namespace cgmeter
