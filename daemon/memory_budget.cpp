#include "daemon/memory_budget.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "collectors/kernel/own_memory.h"

namespace cgmeter {
namespace {

// Each includes the kernel's part. docs/performance.md has the measurements.
constexpr uint64_t kFixedBytes = uint64_t{16} << 20;
constexpr uint64_t kCgroupBytes = 14 * 1024;
constexpr uint64_t kKeptFileBytes = 5 * 1024;
constexpr uint64_t kPerfDescriptorBytes = 1640;
constexpr uint64_t kMostResponseBytes = uint64_t{64} << 20;

}  // namespace

MemoryBudget MemoryBudget::of_this_process() {
  const auto memory = read_own_memory();
  return MemoryBudget(memory ? std::optional(memory->limit) : std::nullopt);
}

uint64_t MemoryBudget::share(uint64_t eighths) const {
  constexpr uint64_t kLeastSpare = uint64_t{8} << 20;
  const uint64_t limit = std::max(limit_.value_or(UINT64_MAX), kFixedBytes + kLeastSpare);
  return (limit - kFixedBytes) / 8 * eighths;
}

void MemoryBudget::fit(Settings& settings) const {
  std::vector<std::string> lowered;
  const auto lower = [&](const char* option, uint64_t& value, uint64_t most, const char* loss) {
    if (value <= most || settings.given.contains(option)) return;
    value = most;
    lowered.push_back(fmt::format("--{} to {} (past it, {})", option, most, loss));
  };
  lower("cgroup.kept-files", settings.cgroups.kept_files, share(1) / kKeptFileBytes,
        "scrapes are slower");
  if (settings.collects("perf")) {
    lower("perf.max-descriptors", settings.perf.max_descriptors, share(2) / kPerfDescriptorBytes,
          "BPF counts, or some cgroups lack events");
  }
  lower("cgroup.max-tracked", settings.cgroups.max_tracked, share(4) / kCgroupBytes,
        "cgroups are left out");
  if (lowered.empty()) return;
  settings.notes.push_back(fmt::format("the memory limit of {} MiB lowers {}",
                                       limit_.value_or(0) >> 20, join(lowered, ", ")));
}

uint64_t MemoryBudget::response_bytes() const {
  return std::min(kMostResponseBytes, share(1));
}

}  // namespace cgmeter
