// The metric families that code other than their collector refers to. Every other family is
// declared in its collector's file.
#pragma once

#include "metrics/family.h"

namespace cgmeter {

inline constexpr Family kStartTime{"container_start_time_seconds", Family::gauge, Family::count,
                                   "When the container started, in seconds since 1970."};
inline constexpr Family kCpuUsage{.name = "container_cpu_usage_seconds_total",
                                  .type = Family::counter,
                                  .unit = Family::nanoseconds,
                                  .help = "Time that the tasks spent on a CPU.",
                                  .sparse = true};
/// CPU time on each CPU, as the percpu collector would export it. The REST API gets this family
/// even while that collector is off.
inline constexpr Family kCpuUsageByCpu{.name = "cpu_usage_by_cpu",
                                       .type = Family::counter,
                                       .unit = Family::nanoseconds,
                                       .carry_over = Family::not_carried,
                                       .detail_of = &kCpuUsage};
inline constexpr Family kCpuUser{"container_cpu_user_seconds_total", Family::counter,
                                 Family::nanoseconds, "CPU time in user mode."};
inline constexpr Family kCpuSystem{"container_cpu_system_seconds_total", Family::counter,
                                   Family::nanoseconds, "CPU time in the kernel."};
inline constexpr Family kCfsPeriods{"container_cpu_cfs_periods_total", Family::counter,
                                    Family::count,
                                    "Quota periods in which the cgroup had work to do."};
inline constexpr Family kCfsThrottledPeriods{"container_cpu_cfs_throttled_periods_total",
                                             Family::counter, Family::count,
                                             "Quota periods in which the quota ran out."};
inline constexpr Family kCfsThrottled{"container_cpu_cfs_throttled_seconds_total", Family::counter,
                                      Family::nanoseconds,
                                      "Time held back by the quota, summed over the CPUs."};
inline constexpr Family kCpuPeriod{"container_spec_cpu_period", Family::gauge, Family::count,
                                   "Length of a CPU quota period, in microseconds."};
inline constexpr Family kCpuQuota{"container_spec_cpu_quota", Family::gauge, Family::count,
                                  "CPU time allowed in each period, in microseconds."};
/// kCpuQuota is absent both when there is no quota and when the quota is unknown. kCpuLimit tells
/// the two cases apart: it is 0 in the first, and absent in the second.
inline constexpr Family kCpuLimit{.name = "cpu_limit_cores",
                                  .type = Family::gauge,
                                  .unit = Family::real,
                                  .help = "The quota divided by the period, or 0 without a quota.",
                                  .detail_of = &kCpuQuota};
inline constexpr Family kMemoryLimit{"container_spec_memory_limit_bytes", Family::gauge,
                                     Family::count, "Memory limit, or 0 without one."};
inline constexpr Family kWorkingSet{"container_memory_working_set_bytes", Family::gauge,
                                    Family::count, "Memory in use, less the inactive page cache."};
inline constexpr Family kMemoryCache{"container_memory_cache", Family::gauge, Family::count,
                                     "Page cache, with tmpfs and shared memory, in bytes."};
inline constexpr Family kOomKills{
    .name = "container_oom_events_total",
    .type = Family::counter,
    .unit = Family::count,
    .help = "Processes of this cgroup or container that the OOM killer ended.",
    .spans_restarts = true,
    .sparse = true};
/// The OOM kills in this cgroup and in all its descendants, including removed ones. Only cgroup v2
/// has this hierarchical count.
inline constexpr Family kOomKillsInSubtree{.name = "oom_kills_below",
                                           .type = Family::gauge,
                                           .unit = Family::count,
                                           .detail_of = &kOomKills};
inline constexpr Family kDiskBytesRead{.name = "container_fs_reads_bytes_total",
                                       .type = Family::counter,
                                       .unit = Family::count,
                                       .help = "Bytes read from the device.",
                                       .sparse = true};
inline constexpr Family kDiskBytesWritten{.name = "container_fs_writes_bytes_total",
                                          .type = Family::counter,
                                          .unit = Family::count,
                                          .help = "Bytes written to the device.",
                                          .sparse = true};
inline constexpr Family kCpuPressure{"container_pressure_cpu_waiting_seconds_total",
                                     Family::counter, Family::nanoseconds,
                                     "Time in which some task waited for a CPU."};
inline constexpr Family kCpuStalled{"container_pressure_cpu_stalled_seconds_total", Family::counter,
                                    Family::nanoseconds,
                                    "Time in which every task with work waited for a CPU."};
inline constexpr Family kMemoryPressure{"container_pressure_memory_waiting_seconds_total",
                                        Family::counter, Family::nanoseconds,
                                        "Time in which some task waited for memory."};
inline constexpr Family kMemoryStalled{"container_pressure_memory_stalled_seconds_total",
                                       Family::counter, Family::nanoseconds,
                                       "Time in which every task with work waited for memory."};
inline constexpr Family kIoStalled{"container_pressure_io_stalled_seconds_total", Family::counter,
                                   Family::nanoseconds,
                                   "Time in which every task with work waited for I/O."};
inline constexpr Family kIoPressure{"container_pressure_io_waiting_seconds_total", Family::counter,
                                    Family::nanoseconds, "Time in which some task waited for I/O."};
inline constexpr Family kReceivedBytes{"container_network_receive_bytes_total", Family::counter,
                                       Family::count, "Bytes received.", Family::from_network};
inline constexpr Family kSentBytes{"container_network_transmit_bytes_total", Family::counter,
                                   Family::count, "Bytes sent.", Family::from_network};
inline constexpr Family kPerfEvents{
    .name = "container_perf_events_total",
    .type = Family::counter,
    .unit = Family::count,
    .help = "Perf events counted for the cgroup, scaled for multiplexing.",
    .carry_over = Family::monotonic,
    .since_daemon = true};
inline constexpr Family kPerfRunning{
    .name = "container_perf_events_running_seconds_total",
    .type = Family::counter,
    .unit = Family::nanoseconds,
    .help = "CPU time during which the hardware event had a counter.",
    .carry_over = Family::monotonic,
    .since_daemon = true};
inline constexpr Family kUncoreEvents{
    .name = "container_perf_uncore_events_total",
    .type = Family::counter,
    .unit = Family::count,
    .help = "Uncore events counted on the machine, scaled for multiplexing.",
    .carry_over = Family::monotonic,
    .since_daemon = true};
inline constexpr Family kUncoreRatio{
    "container_perf_uncore_events_scaling_ratio", Family::gauge, Family::real,
    "Share of the time that the uncore event was measured, in the latest window."};

inline constexpr Family kMemoryUsage{"container_memory_usage_bytes", Family::gauge, Family::count,
                                     "Memory in use, with the page cache."};
inline constexpr Family kMemoryFailcnt{"container_memory_failcnt", Family::counter, Family::count,
                                       "Times that memory use reached the limit."};
inline constexpr Family kEventsHigh{"container_memory_events_high_total", Family::counter,
                                    Family::count,
                                    "Times that tasks were slowed for passing memory.high."};
inline constexpr Family kPagesScanned{"container_memory_pgscan_total", Family::counter,
                                      Family::count, "Pages that reclaim looked at."};
inline constexpr Family kRefaultFile{"container_memory_workingset_refault_file_total",
                                     Family::counter, Family::count,
                                     "File pages that were needed again after reclaim."};
inline constexpr Family kRefaultAnon{"container_memory_workingset_refault_anon_total",
                                     Family::counter, Family::count,
                                     "Anonymous pages that were needed again after reclaim."};
inline constexpr Family kRefusedForks{"container_pids_events_max_total",
                                      Family::counter,
                                      Family::count,
                                      "Forks and new threads that a limit on tasks refused.",
                                      Family::from_zero,
                                      /*spans_restarts=*/true};
/// A collector adds the sample as 0, and add_collector_runs() sets it once all collectors have run.
inline constexpr Family kScrapeError{"container_scrape_error", Family::gauge, Family::count,
                                     "1 if any collector met an error in this scrape."};
inline constexpr Family kGroupMetric{
    "container_perf_group_metric", Family::gauge, Family::real,
    "A named group's formula over the latest window; absent if an event did not run."};
inline constexpr Family kCpuWait = counted_by_daemon(
    "container_cpu_wait_seconds_total", Family::nanoseconds,
    "Time that the workload's threads were ready and not running, summed over them.");
inline constexpr Family kCpuWaitByNeighbor = split_by_culprit(
    "container_cpu_wait_by_neighbor_seconds_total", Family::nanoseconds,
    "The part of that wait in which the CPU ran another workload, by the worst of them.");
/// The label that tells the entries of a culprit table apart.
inline constexpr std::string_view kCulpritEntryLabel = "entry";
inline constexpr Family kCpuWaitByCulprit =
    all_culprits_of(kCpuWaitByNeighbor, "cpu_wait_by_culprit_seconds_total");
inline constexpr Family kCpuWaitLowPriority = counted_by_daemon(
    "container_cpu_wait_low_priority_seconds_total", Family::nanoseconds,
    "The part of the wait for a CPU that threads at nice 10 or more, or SCHED_IDLE, had.");
/// The causes are "steal" and "interrupts".
inline constexpr Family kCpuLost = counted_by_daemon(
    "container_cpu_lost_seconds_total", Family::nanoseconds,
    "Time that the hypervisor or interrupts took from the workload while it had a CPU.");
inline constexpr Family kCpuRealTime =
    counted_by_daemon("container_cpu_real_time_seconds_total", Family::nanoseconds,
                      "The part of the CPU time that had a real-time or deadline policy.");
inline constexpr Family kCpusetSize{
    "container_cpuset_cpus", Family::gauge, Family::count,
    "CPUs in the cpuset, if that lacks some CPU and the threads have waited behind each other."};
inline constexpr Family kIoLimit{"container_io_limit", Family::gauge, Family::count,
                                 "A limit on bytes or requests a second, by its key in io.max."};
inline constexpr Family kPeakDemand{
    "container_cpu_peak_demand_cores", Family::gauge, Family::real,
    "The most CPUs used or denied by a quota in any 100 ms of the latest window."};
inline constexpr Family kPeakWorkingSet{"container_memory_peak_working_set_bytes", Family::gauge,
                                        Family::count,
                                        "The largest working set in the latest window."};
inline constexpr Family kWorkloadInfo{"container_workload_info", Family::gauge, Family::count,
                                      "1 for each workload. No workload lies inside another."};
inline constexpr Family kHostInfo{
    "cgmeter_host_info", Family::gauge, Family::count,
    "Always 1, with boot_id, the page size and three controllers' cgroup versions."};
inline constexpr Family kCollectorSuccess{"cgmeter_collector_success", Family::gauge, Family::count,
                                          "1 if the collector met no error in this scrape."};
inline constexpr Family kBuildInfo{"cgmeter_build_info", Family::gauge, Family::count,
                                   "Always 1, with cgmeter's version."};
inline constexpr Family kCpuWaitCaused{
    .name = "container_cpu_wait_caused_seconds_total",
    .type = Family::counter,
    .unit = Family::nanoseconds,
    .help = "Time that other workloads' threads waited while this one had their CPU.",
    .since_daemon = true};

inline constexpr Family kCfsBurstPeriods{"container_cpu_cfs_burst_periods_total", Family::counter,
                                         Family::count,
                                         "Quota periods in which saved quota was spent."};
inline constexpr Family kCfsBurst{"container_cpu_cfs_burst_seconds_total", Family::counter,
                                  Family::nanoseconds,
                                  "CPU time above the quota, from saved quota."};
inline constexpr Family kMemoryPeak{"container_memory_max_usage_bytes", Family::gauge,
                                    Family::count, "The most memory that was ever in use."};
inline constexpr Family kMemoryRss{"container_memory_rss", Family::gauge, Family::count,
                                   "Anonymous memory, in bytes."};
inline constexpr Family kMemoryMapped{"container_memory_mapped_file", Family::gauge, Family::count,
                                      "Page cache that is mapped into a process, in bytes."};
inline constexpr Family kMemorySwap{"container_memory_swap", Family::gauge, Family::count,
                                    "Swap in use, in bytes."};
inline constexpr Family kMemoryKernel{"container_memory_kernel_usage", Family::gauge, Family::count,
                                      "Kernel memory charged to the cgroup, in bytes."};
inline constexpr Family kActiveFile{"container_memory_total_active_file_bytes", Family::gauge,
                                    Family::count, "Page cache on the active list."};
inline constexpr Family kInactiveFile{"container_memory_total_inactive_file_bytes", Family::gauge,
                                      Family::count, "Page cache on the inactive list."};
inline constexpr Family kPageFaults{"container_memory_failures_total", Family::counter,
                                    Family::count,
                                    "Page faults: all of them, and those that needed I/O."};
inline constexpr Family kEventsMax{"container_memory_events_max_total", Family::counter,
                                   Family::count, "Times that memory use reached memory.max."};
inline constexpr Family kFileDirty{"container_memory_file_dirty_bytes", Family::gauge,
                                   Family::count, "Page cache that is waiting to be written."};
inline constexpr Family kFileWriteback{"container_memory_file_writeback_bytes", Family::gauge,
                                       Family::count, "Page cache that is being written."};
inline constexpr Family kPagesStolen{"container_memory_pgsteal_total", Family::counter,
                                     Family::count, "Pages that reclaim freed."};
inline constexpr Family kCpuShares{"container_spec_cpu_shares", Family::gauge, Family::count,
                                   "Weight against sibling cgroups, where 1024 is the default."};
inline constexpr Family kSwapLimit{
    "container_spec_memory_swap_limit_bytes", Family::gauge, Family::count,
    "Limit on swap (v2) or on memory and swap together (v1), or 0 without one."};
inline constexpr Family kReservation{"container_spec_memory_reservation_limit_bytes", Family::gauge,
                                     Family::count,
                                     "Memory that reclaim takes last, or 0 without a reservation."};
inline constexpr Family kCreationTime{"container_creation_time_seconds", Family::gauge,
                                      Family::count,
                                      "When the container was created, in seconds since 1970."};
inline constexpr Family kHealth{
    "container_health_state", Family::gauge, Family::real,
    "1 if the health check passes, 0 if it does not, -1 without a check."};
inline constexpr Family kPerfRatio{
    "container_perf_events_scaling_ratio", Family::gauge, Family::real,
    "Share of the time that the event was measured, in the latest window in which the cgroup ran."};
inline constexpr Family kLoadAverage{
    "container_cpu_load_average_10s", Family::gauge, Family::count,
    "Threads that are running or ready, in thousandths, averaged with a time constant of 10 s."};
inline constexpr Family kHugetlbUsage{"container_hugetlb_usage_bytes", Family::gauge, Family::count,
                                      "Huge pages in use."};
inline constexpr Family kHugetlbPeak{"container_hugetlb_max_usage_bytes", Family::gauge,
                                     Family::count, "The most huge pages that were ever in use."};
inline constexpr Family kHugetlbFailcnt{"container_hugetlb_failcnt", Family::counter, Family::count,
                                        "Huge pages that the limit refused."};

}  // namespace cgmeter
