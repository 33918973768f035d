// Reclaim and thrashing: which cgroup's limit caused them, and which workloads took the memory.
#include <fmt/core.h>

#include <algorithm>

#include "metrics/families.h"
#include "metrics/verdict/blame.h"
#include "metrics/verdict/knobs.h"
#include "metrics/verdict/sizing.h"

namespace cgmeter {
namespace {

using LimitReached = Suspects::LimitReached;

bool is_reached(LimitReached limit) {
  return limit == LimitReached::high || limit == LimitReached::max;
}

/// The limit's name and a value to try: "(MemoryMax) to 2 GiB for a start". For memory.high no
/// value is suggested, because the current value is not known.
std::string limit_and_target(LimitReached limit, const CgroupInterval& cgroup, double refaulted) {
  if (limit == LimitReached::high) return fmt::format("({})", name_of(Knob::memory_high, cgroup));
  const auto bytes = memory_limit_to_try(cgroup, refaulted);
  return fmt::format("({}){}", name_of(Knob::memory_limit, cgroup),
                     bytes ? " to " + say_bytes(*bytes) + " for a start" : "");
}

/// Suggests limiting the workload whose reclaim evicted most of the victim's pages, but only if
/// that workload uses over kFairMargin times as much memory as the victim. `full` is the ancestor
/// that is at its memory limit, or null.
std::string advise_on_shared_memory(const Inquiry& inquiry, const Blame& evictors,
                                    const CgroupInterval* full, double refaulted) {
  const Contributor* majority = evictors.majority_culprit();
  const CgroupInterval* culprit = majority != nullptr ? evictors.cgroup_of(*majority) : nullptr;
  const std::string more =
      full != nullptr ? "that limit " + limit_and_target(inquiry.suspects.limit_reached(*full),
                                                         *full, refaulted)
                      : "the host's memory or the limit above it";
  if (culprit != nullptr && culprit->level(kMemoryUsage) >
                                kFairMargin * inquiry.workload.level(kMemoryUsage).value_or(0)) {
    return fmt::format("Give {} a lower memory limit of its own ({}), or increase {}.",
                       evictors.name_of(*majority), name_of(Knob::memory_limit, *culprit), more);
  }
  // Cgroup v1 can't protect memory from reclaim.
  if (!inquiry.host().memory_is_v2)
    return fmt::format("Increase {}, or move a workload away.", more);
  return fmt::format("Increase {}, or reserve memory for it and its parents ({}).", more,
                     name_of(Knob::memory_protection, inquiry.workload));
}

/// Adds evidence on which cgroup's memory limit caused the reclaim, or else on which limits may
/// have caused it, and sets the remedy.
void explain_reclaim(const Inquiry& inquiry, const Blame& evictors, double refaulted,
                     Holdup& holdup) {
  const CgroupInterval& workload = inquiry.workload;
  const auto limit_of = [&](const CgroupInterval* cgroup) {
    return inquiry.suspects.limit_reached(*cgroup);
  };
  const LimitReached own = limit_of(&workload);
  if (is_reached(own)) {
    const auto limit = workload.level(kMemoryLimit);
    holdup.evidence.push_back(
        own == LimitReached::high
            ? "It is above its memory.high."
            : fmt::format("It is at its memory limit{}.", limit ? " of " + say_bytes(*limit) : ""));
    holdup.remedy =
        fmt::format("Raise its memory limit {}, or have it use less, the page cache included.",
                    limit_and_target(own, workload, refaulted));
    return;
  }
  const std::vector<const CgroupInterval*> ancestors = ancestors_of(workload);
  const auto found = std::ranges::find_if(ancestors, is_reached, limit_of);
  const CgroupInterval* full = found != ancestors.end() ? *found : nullptr;
  const bool knows_all_ancestors =
      std::ranges::count(ancestors, LimitReached::none, limit_of) + 1 ==
      std::ranges::count(workload.identity().id, '/');
  holdup.remedy = advise_on_shared_memory(inquiry, evictors, full, refaulted);
  if (full != nullptr) {
    holdup.evidence.push_back(
        fmt::format("{} is at its memory limit.", name_of_ancestor(*full, workload)));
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
  if (!holdup.culprits.empty()) return;
  add_suspects(
      inquiry,
      inquiry.suspects.holding_memory(workload, full != nullptr ? full->identity().id : ""),
      "hold the most of that memory", holdup);
}

/// `refaulted` is the bytes that the workload read back, or 0 if that was too little to matter.
Holdup memory_holdup(const Inquiry& inquiry, const std::optional<LostTime>& lost,
                     double refaulted) {
  const CgroupInterval& workload = inquiry.workload;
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
  const auto page_bytes = static_cast<double>(inquiry.host().page_bytes);
  if (const double scanned = workload.increase(kPagesScanned).value_or(0); scanned > 0)
    holdup.evidence.push_back(
        fmt::format("Reclaim looked at {} of its memory.", say_bytes(scanned * page_bytes)));

  // Blame other workloads' reclaim only if the victim refaulted: evicting pages that are never
  // needed again does no harm.
  const double evicted = workload.increase(kEvictedByOthers).value_or(0);
  const bool has_evictors =
      refaulted > 0 && evicted >= Suspects::kMinBytesPerSecond && evicted >= refaulted / 100;
  const Blame evictors = has_evictors ? Blame(inquiry, kEvictedByCulprit, evicted)
                                      : Blame(inquiry, std::vector<Contributor>(), 0);
  if (has_evictors)
    holdup.evidence.push_back(
        fmt::format("Others' reclaim took {} of its page cache.", say_bytes(evicted)));
  evictors.add_to(holdup, 0, [](const Contributor& culprit) {
    return fmt::format("took {} of that", say_bytes(culprit.amount));
  });
  explain_reclaim(inquiry, evictors, refaulted, holdup);
  return holdup;
}

/// Before Linux 6.0, cgroup v1 has no refault counters. The estimate there is the smaller of the
/// bytes that other workloads evicted and the bytes that this workload read from disk.
double refaulted_bytes(const Inquiry& inquiry) {
  const CgroupInterval& workload = inquiry.workload;
  const auto file_pages = workload.increase(kRefaultFile);
  const double bytes = file_pages ? static_cast<double>(inquiry.host().page_bytes) *
                                        (*file_pages + workload.increase(kRefaultAnon).value_or(0))
                                  : std::min(workload.increase(kEvictedByOthers).value_or(0),
                                             workload.increase(kRequestBytesRead).value_or(0));
  return bytes >= Suspects::kMinBytesPerSecond * workload.seconds() ? bytes : 0;
}

}  // namespace

// The kernel accounts most refaults as plain I/O wait, not as a memory stall. If refaults make up
// much of the workload's I/O, that wait is attributed to memory here, because more memory would end
// the wait.
bool judge_memory(const Inquiry& inquiry) {
  const CgroupInterval& workload = inquiry.workload;
  const double refaulted = refaulted_bytes(inquiry);
  const auto moved =
      std::max({workload.traffic(kDiskBytesRead), workload.traffic(kDiskBytesWritten),
                workload.increase(kRequestBytesRead), workload.increase(kRequestBytesWritten)});
  std::optional<LostTime> io = refaulted > 0 ? io_wait_of(inquiry) : std::nullopt;
  // The refaults must be at least half of the workload's disk traffic. If that traffic is unknown,
  // they must be enough to keep a slow disk busy for the whole wait.
  if (io && refaulted < (moved ? *moved / 2 : io->seconds * kSlowDiskBytesPerSecond)) io.reset();
  const double io_seconds = io ? io->seconds : 0;
  std::optional<LostTime> lost;
  if (const auto blocked = workload.blocked()) {
    lost = inquiry.work.of_threads(blocked->of(BlockedCause::reclaim) +
                                   blocked->of(BlockedCause::memory_high) + io_seconds);
  } else if (const auto pressure =
                 inquiry.increase_or_unseen(kMemoryPressure, "how long it stalls on memory")) {
    lost = inquiry.work.of_wall_time(std::max(*pressure, io_seconds));
  }
  if (lost ? lost->is_significant : refaulted > 0)
    inquiry.add(memory_holdup(inquiry, lost, refaulted));
  if (refaulted > 0 && !moved && !io) {
    inquiry.note(fmt::format(
        "It read back {} that had been reclaimed. Can't see how much of its I/O that was.",
        say_bytes(refaulted)));
  }
  return io.has_value();
}

}  // namespace cgmeter
