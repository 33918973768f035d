// Stalls on memory and on I/O. The kernel says how long they were, but not whose fault.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "metrics/verdict/holdups.h"

namespace cgmeter {
namespace {

void add_suspects(std::vector<Party> suspects, std::string_view what_they_did, Holdup& holdup) {
  if (suspects.empty()) return;
  std::vector<std::string> names;
  names.reserve(suspects.size());
  for (const Party& suspect : suspects)
    names.push_back(fmt::format("{} ({})", suspect.name, say_bytes(suspect.amount)));
  holdup.evidence.push_back(
      fmt::format("Suspects, as they {}: {}.", what_they_did, join(names, ", ")));
  holdup.suspects = std::move(suspects);
}

std::optional<double> stall_share(const Interval& workload, CgroupVitals::Figure pressure) {
  const auto seconds = workload.increase(pressure);
  return seconds ? std::optional(std::min(1.0, *seconds / workload.seconds())) : std::nullopt;
}

/// Says whose limit caused the reclaim, or else who may have.
void explain_reclaim(const Interval& workload, Suspects& suspects, Holdup& holdup) {
  if (const auto reached = suspects.limit_reached(workload)) {
    const double limit = workload.level(CgroupVitals::memory_limit).value_or(0);
    holdup.evidence.push_back(
        reached == Suspects::max ? fmt::format("It is at its memory limit of {}.", say_bytes(limit))
                                 : "It is above its memory.high.");
    holdup.remedy = "Raise its memory limit, or have it use less, the page cache included.";
    return;
  }
  const std::vector<const Interval*> ancestors = ancestors_of(workload, suspects.all());
  const auto parent = std::ranges::find_if(ancestors, [&](const Interval* ancestor) {
    return suspects.limit_reached(*ancestor) != Suspects::none;
  });
  std::string scope;
  if (parent != ancestors.end()) {
    scope = (*parent)->identity().id;
    holdup.evidence.push_back(scope + " is at its memory limit.");
  } else if (std::ssize(ancestors) + 1 == std::ranges::count(workload.identity().id, '/')) {
    holdup.evidence.emplace_back("No limit above it was reached, so the host is short of memory.");
  } else {
    holdup.evidence.emplace_back("A limit above it was reached, or the host is short of memory.");
  }
  holdup.remedy = "Reserve memory for it (memory.low or MemoryLow), or limit or move the suspects.";
  add_suspects(suspects.holding_memory(workload, scope), "hold the most of that memory", holdup);
}

Holdup io_holdup(const Interval& workload, Suspects& suspects, double share) {
  Holdup holdup{Holdup::io, share,
                fmt::format("It waited for I/O {} of the time.", say_percent(share))};
  std::vector<std::string> devices;
  for (const auto& [device, total] : workload.later().disk_bytes) {
    if (workload.disk_bytes(device) > 0) devices.push_back(device);
  }
  if (!devices.empty()) {
    holdup.evidence.push_back(
        fmt::format("It read {} and wrote {} on {}.",
                    say_bytes(workload.increase(CgroupVitals::bytes_read).value_or(0)),
                    say_bytes(workload.increase(CgroupVitals::bytes_written).value_or(0)),
                    join(devices, ", ")));
  }
  add_suspects(suspects.using_disks(workload, devices),
               devices.empty() ? "used the disks most" : "used the same disks most", holdup);
  holdup.remedy =
      holdup.suspects.empty()
          ? "Nobody else was seen to use its disks much. Have it read, write or sync less, raise "
            "its I/O limit, or use a faster disk."
          : "Limit the suspects' I/O (io.max or io.weight), or give it a disk of its own.";
  return holdup;
}

}  // namespace

void judge_memory_and_io(const Interval& workload, Suspects& suspects, Verdict& verdict) {
  const auto memory = stall_share(workload, CgroupVitals::memory_pressure);
  auto io = stall_share(workload, CgroupVitals::io_pressure);
  if (!memory && !workload.later().gone)
    verdict.unseen.emplace_back("how long it stalls on memory");
  if (!io && !workload.later().gone) verdict.unseen.emplace_back("how long it waits for I/O");

  const double refaulted =
      ::getpagesize() * (workload.increase(CgroupVitals::file_refaults).value_or(0) +
                         workload.increase(CgroupVitals::anon_refaults).value_or(0));
  const bool refaults = refaulted >= Suspects::kLeastBytesPerSecond * workload.seconds();
  auto stalled = memory;
  // Reading reclaimed pages back is a wait for I/O too, and more memory would end it.
  if (refaults && io && refaulted >= workload.increase(CgroupVitals::bytes_read).value_or(0) / 2 &&
      refaulted >= workload.increase(CgroupVitals::bytes_written).value_or(0) / 2) {
    stalled = std::max(memory, std::exchange(io, 0));
  }
  if (stalled ? *stalled >= kLeastShare : refaults) {
    Holdup holdup{refaults ? Holdup::thrashing : Holdup::memory_reclaim, stalled};
    const std::string how_long =
        stalled ? fmt::format(" {} of the time", say_percent(*stalled)) : "";
    holdup.summary =
        refaults
            ? fmt::format("It thrashed{}: memory that it still needs was reclaimed and read back.",
                          how_long)
            : fmt::format("It stalled while the kernel reclaimed memory{}.", how_long);
    if (refaults) holdup.evidence.push_back(fmt::format("It read back {}.", say_bytes(refaulted)));
    if (const auto scanned = workload.increase(CgroupVitals::pages_scanned); scanned > 0)
      holdup.evidence.push_back(fmt::format("Reclaim looked at {} of its memory.",
                                            say_bytes(*scanned * ::getpagesize())));
    explain_reclaim(workload, suspects, holdup);
    verdict.holdups.push_back(std::move(holdup));
  }
  if (io >= kLeastShare) verdict.holdups.push_back(io_holdup(workload, suspects, *io));
}

}  // namespace cgmeter
