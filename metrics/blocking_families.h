// The families for the time that threads lose other than by waiting on a run queue. See families.h
// for the rest.
#pragma once

#include <array>
#include <string_view>

#include "metrics/family.h"
#include "metrics/wait_cause.h"

namespace cgmeter {

/// Why a thread that had work made no progress: the cause of an involuntary sleep, or reclaim.
enum class BlockedCause { io, reclaim, memory_high, dirty_pages, kernel, stopped };

/// The values of the `cause` label, in the order of BlockedCause.
inline constexpr auto kBlockedCauseNames = std::to_array<std::string_view>(
    {"io", "reclaim", "memory_high", "dirty_pages", "kernel", "stopped"});

template <typename T>
using ByBlockedCause = ByCause<BlockedCause, kBlockedCauseNames.size(), T>;

inline constexpr Family kBlocked = counted_by_daemon(
    "container_blocked_seconds_total", Family::nanoseconds,
    "Time that the workload's threads lost to involuntary sleeps and reclaim, summed over them.");
inline constexpr Family kReclaimOnCpu =
    detail_counter(kBlocked, "reclaim_on_cpu_seconds_total", Family::nanoseconds);

inline constexpr Family kIoWaitByNeighbor = split_by_culprit(
    "container_io_wait_by_neighbor_seconds_total", Family::nanoseconds,
    "The part of the wait for I/O that other workloads' requests caused, by the worst of them.");
inline constexpr Family kIoWaitByCulprit =
    all_culprits_of(kIoWaitByNeighbor, "io_wait_by_culprit_seconds_total");
inline constexpr Family kIoWaitByOthers =
    detail_counter(kIoWaitByNeighbor, "io_wait_by_others_seconds_total", Family::nanoseconds);

inline constexpr Family kEvictedByNeighbor = split_by_culprit(
    "container_memory_evicted_by_neighbor_bytes_total", Family::count,
    "The workload's page cache that other workloads' reclaim took, by the worst of them.");
inline constexpr Family kEvictedByCulprit =
    all_culprits_of(kEvictedByNeighbor, "evicted_by_culprit_bytes_total");
inline constexpr Family kEvictedByOthers =
    detail_counter(kEvictedByNeighbor, "evicted_by_others_bytes_total", Family::count);

// The workload's completed block I/O requests, summed over all disks. Unlike the cgroup's own I/O
// statistics, these counters include writeback on cgroup v1, and need neither a blkio throttle rule
// nor the io controller.
inline constexpr Family kRequests = detail_counter(kBlocked, "requests_total", Family::count);
inline constexpr Family kRequestTime =
    detail_counter(kBlocked, "request_seconds_total", Family::nanoseconds);
/// The part of kRequestTime that other workloads' requests caused.
inline constexpr Family kRequestDelay =
    detail_counter(kBlocked, "request_delay_seconds_total", Family::nanoseconds);
inline constexpr Family kRequestDelayByCulprit =
    all_culprits_of(kIoWaitByNeighbor, "request_delay_by_culprit_seconds_total");
inline constexpr Family kRequestBytesRead =
    detail_counter(kBlocked, "request_read_bytes_total", Family::count);
inline constexpr Family kRequestBytesWritten =
    detail_counter(kBlocked, "request_written_bytes_total", Family::count);
/// The part of kRequestBytesWritten that came from the page cache.
inline constexpr Family kWritebackBytes =
    detail_counter(kBlocked, "writeback_bytes_total", Family::count);

}  // namespace cgmeter
