#include "daemon/memory_budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.h"
#include "collectors/bpf/skeleton.h"
#include "collectors/kernel/own_memory.h"

namespace cgmeter {
namespace {

// Each size includes the kernel's memory. docs/dev/benchmarks.md has the measurements.
constexpr uint64_t kFixedBytes = uint64_t{16} << 20;
// The memory of the BPF maps per possible CPU. kFixedBytes already covers the first kFixedCpus.
constexpr uint64_t kCpuBytes = 44 * 1024;
constexpr uint64_t kFixedCpus = 8;
constexpr uint64_t kCgroupBytes = 14 * 1024;
constexpr uint64_t kKeptFileBytes = 5 * 1024;
constexpr uint64_t kPerfDescriptorBytes = 1640;

// The memory limit, minus kFixedBytes and the per-CPU memory, is divided into these parts.
constexpr uint64_t kAllParts = 256;
constexpr uint64_t kTrackedCgroupsParts = 120;
constexpr uint64_t kPerfDescriptorsParts = 42;
constexpr uint64_t kKeptFilesParts = 24;

struct MemoryShare {
  size_t MemoryShares::*bytes;
  uint64_t parts;
};
constexpr auto kMemoryShares = std::to_array<MemoryShare>({
    {&MemoryShares::responses, 24},
    {&MemoryShares::connections, 16},
    {&MemoryShares::lingering, 10},
    {&MemoryShares::exited_containers, 2},
    {&MemoryShares::carried_totals, 6},
    {&MemoryShares::walks, 4},
    {&MemoryShares::tenant_labels, 4},
    {&MemoryShares::removal_records, 3},
    {&MemoryShares::event_log, 1},
});
static_assert(std::accumulate(kMemoryShares.begin(), kMemoryShares.end(),
                              kTrackedCgroupsParts + kPerfDescriptorsParts + kKeptFilesParts,
                              [](uint64_t sum, const MemoryShare& share) {
                                return sum + share.parts;
                              }) == kAllParts);

}  // namespace

MemoryBudget MemoryBudget::of_this_process() {
  const auto memory = read_own_memory();
  const Result<uint32_t> cpus = count_possible_cpus();
  return {memory ? std::optional(memory->limit) : std::nullopt, cpus ? *cpus : 1};
}

void MemoryBudget::fit(Settings& settings) const {
  if (!limit_) return;
  constexpr uint64_t kMinSpare = uint64_t{8} << 20;
  const uint64_t fixed = kFixedBytes + (std::max(cpus_, kFixedCpus) - kFixedCpus) * kCpuBytes;
  const uint64_t part = (std::max(*limit_, fixed + kMinSpare) - fixed) / kAllParts;
  for (const MemoryShare& share : kMemoryShares) {
    size_t& bytes = settings.memory.*share.bytes;
    bytes = std::min<uint64_t>(bytes, share.parts * part);
  }

  std::vector<std::string> lowered;
  const auto lower = [&](const char* option, uint64_t& value, uint64_t most, const char* loss) {
    if (value <= most || settings.given.contains(option)) return;
    value = most;
    lowered.push_back(fmt::format("--{} to {} (past it, {})", option, most, loss));
  };
  lower("cgroup.kept-files", settings.cgroups.kept_files, kKeptFilesParts * part / kKeptFileBytes,
        "scrapes are slower");
  if (settings.collects("perf")) {
    lower("perf.max-descriptors", settings.perf.max_descriptors,
          kPerfDescriptorsParts * part / kPerfDescriptorBytes,
          "BPF counts, or some cgroups lack events");
  }
  lower("cgroup.max-tracked", settings.cgroups.max_tracked,
        kTrackedCgroupsParts * part / kCgroupBytes, "cgroups are left out");
  if (lowered.empty()) return;
  settings.notes.push_back(
      fmt::format("the memory limit of {} MiB lowers {}", *limit_ >> 20, join(lowered, ", ")));
}

}  // namespace cgmeter
