// Stalls on memory and on I/O. The kernel says how long the stalls were, but not who caused them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "metrics/families.h"
#include "metrics/verdict/holdups.h"
#include "metrics/verdict/work_time.h"

namespace cgmeter {
namespace {

using LimitReached = Suspects::LimitReached;

void add_suspects(std::vector<Contributor> suspects, std::string_view what_they_did,
                  Holdup& holdup) {
  if (suspects.empty()) return;
  std::vector<std::string> names;
  names.reserve(suspects.size());
  for (const Contributor& suspect : suspects)
    names.push_back(fmt::format("{} ({})", suspect.name, say_bytes(suspect.amount)));
  holdup.evidence.push_back(
      fmt::format("Suspects, as they {}: {}.", what_they_did, join(names, ", ")));
  holdup.suspects = std::move(suspects);
}

bool is_reached(LimitReached limit) {
  return limit == LimitReached::high || limit == LimitReached::max;
}

/// Adds evidence on which cgroup's memory limit caused the reclaim, or else on which limits may
/// have caused it, and sets the remedy.
void explain_reclaim(const CgroupInterval& workload, Suspects& suspects, Holdup& holdup) {
  const LimitReached own = suspects.limit_reached(workload);
  if (is_reached(own)) {
    const auto limit = workload.level(kMemoryLimit);
    holdup.evidence.push_back(
        own == LimitReached::high
            ? "It is above its memory.high."
            : fmt::format("It is at its memory limit{}.", limit ? " of " + say_bytes(*limit) : ""));
    holdup.remedy = "Raise its memory limit, or have it use less, the page cache included.";
    return;
  }
  const std::vector<const CgroupInterval*> ancestors = ancestors_of(workload);
  const auto limit_of = [&](const CgroupInterval* cgroup) {
    return suspects.limit_reached(*cgroup);
  };
  const auto full = std::ranges::find_if(ancestors, is_reached, limit_of);
  const bool knows_all_ancestors =
      std::ranges::count(ancestors, LimitReached::none, limit_of) + 1 ==
      std::ranges::count(workload.identity().id, '/');
  std::string scope;
  holdup.remedy = "Reserve memory for it (memory.low or MemoryLow), or limit or move the suspects.";
  if (full != ancestors.end()) {
    scope = (*full)->identity().id;
    holdup.evidence.push_back(scope + " is at its memory limit.");
  } else if (own == LimitReached::unknown) {
    holdup.evidence.emplace_back(
        "Can't see whether it reached a memory limit, or the host is short of memory.");
    holdup.remedy =
        "See whether it or a parent is at a memory limit, and else free memory on the host.";
    return;
  } else if (knows_all_ancestors) {
    holdup.evidence.emplace_back("No limit above it was reached, so the host is short of memory.");
  } else {
    holdup.evidence.emplace_back("A limit above it was reached, or the host is short of memory.");
  }
  add_suspects(suspects.holding_memory(workload, scope), "hold the most of that memory", holdup);
}

/// `refaulted` is the bytes that the workload read back, or 0 if that was too little to matter.
Holdup memory_holdup(const CgroupInterval& workload, Suspects& suspects,
                     const std::optional<LostTime>& lost, double refaulted) {
  Holdup holdup{refaulted > 0 ? Holdup::thrashing : Holdup::memory_reclaim,
                lost ? lost->share : std::nullopt};
  const std::string how_long = lost ? " " + lost->words() : "";
  if (refaulted > 0) {
    holdup.summary = fmt::format(
        "It thrashed{}: memory that it still needs was reclaimed and read back.", how_long);
    holdup.evidence.push_back(fmt::format("It read back {}.", say_bytes(refaulted)));
  } else {
    holdup.summary = fmt::format("It stalled while the kernel reclaimed memory{}.", how_long);
  }
  const auto page_bytes = static_cast<double>(workload.whole().later().host().page_bytes);
  if (const double scanned = workload.increase(kPagesScanned).value_or(0); scanned > 0)
    holdup.evidence.push_back(
        fmt::format("Reclaim looked at {} of its memory.", say_bytes(scanned * page_bytes)));
  explain_reclaim(workload, suspects, holdup);
  return holdup;
}

Holdup io_holdup(const CgroupInterval& workload, Suspects& suspects, const LostTime& lost) {
  Holdup holdup{Holdup::io, lost.share, fmt::format("It waited for I/O {}.", lost.words())};
  Suspects::Disks disks;
  for (const auto& [disk, bytes] : bytes_by_disk(workload)) disks.insert(disk);
  const auto read = workload.traffic(kDiskBytesRead);
  const auto written = workload.traffic(kDiskBytesWritten);
  if (!disks.empty() && read && written) {
    holdup.evidence.push_back(fmt::format("It read {} and wrote {} on {}.", say_bytes(*read),
                                          say_bytes(*written),
                                          join({disks.begin(), disks.end()}, ", ")));
  }
  add_suspects(suspects.using_disks(workload, disks),
               disks.empty() ? "used the disks most" : "used the same disks most", holdup);
  holdup.remedy =
      holdup.suspects.empty()
          ? "Nobody else was seen to use its disks much. Have it read, write or sync less, raise "
            "its I/O limit, or use a faster disk."
          : "Limit the suspects' I/O (io.max or io.weight), or give it a disk of its own.";
  return holdup;
}

}  // namespace

void judge_memory_and_io(const CgroupInterval& workload, Suspects& suspects, Verdict& verdict) {
  auto memory =
      increase_or_unseen(workload, kMemoryPressure, "how long it stalls on memory", verdict);
  auto io = increase_or_unseen(workload, kIoPressure, "how long it waits for I/O", verdict);

  double refaulted =
      static_cast<double>(workload.whole().later().host().page_bytes) *
      (workload.increase(kRefaultFile).value_or(0) + workload.increase(kRefaultAnon).value_or(0));
  if (refaulted < Suspects::kLeastBytesPerSecond * workload.seconds()) refaulted = 0;
  // Reading reclaimed pages back is a wait for I/O too, and more memory would end that wait.
  const auto moved =
      std::max(workload.traffic(kDiskBytesRead), workload.traffic(kDiskBytesWritten));
  if (refaulted > 0 && io && moved && refaulted >= *moved / 2)
    memory = std::max(memory, std::exchange(io, 0));

  const WorkTime work(workload);
  const auto on_memory = memory ? std::optional(work.of_wall_time(*memory)) : std::nullopt;
  if (on_memory ? on_memory->is_significant : refaulted > 0)
    verdict.holdups.push_back(memory_holdup(workload, suspects, on_memory, refaulted));
  const LostTime on_io = work.of_wall_time(io.value_or(0));
  if (!on_io.is_significant) return;
  Holdup& holdup = verdict.holdups.emplace_back(io_holdup(workload, suspects, on_io));
  if (refaulted > 0 && !moved) {
    holdup.evidence.push_back(fmt::format(
        "It read back {} that had been reclaimed. Can't see how much of its I/O that was.",
        say_bytes(refaulted)));
  }
}

}  // namespace cgmeter
