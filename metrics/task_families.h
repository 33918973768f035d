// As families.h, for processes and threads.
#pragma once

#include "metrics/family.h"

namespace cgmeter {

inline constexpr Family kTasksState{
    "container_tasks_state", Family::gauge, Family::count,
    "Threads in the cgroup, or anywhere in the container, in each state."};
inline constexpr Family kProcesses{"container_processes", Family::gauge, Family::count,
                                   "Processes in the cgroup, or anywhere in the container."};
inline constexpr Family kDescriptors{"container_file_descriptors", Family::gauge, Family::count,
                                     "Open file descriptors of those processes."};
inline constexpr Family kSockets{"container_sockets", Family::gauge, Family::count,
                                 "Open file descriptors that are sockets."};
inline constexpr Family kThreads{"container_threads", Family::gauge, Family::count,
                                 "Threads in the cgroup and below it."};
inline constexpr Family kThreadsMax{"container_threads_max", Family::gauge, Family::count,
                                    "Limit on threads, or 0 without one."};
inline constexpr Family kSchedRun{"container_cpu_schedstat_run_seconds_total", Family::counter,
                                  Family::nanoseconds, "Time that the cgroup's threads ran."};
inline constexpr Family kSchedWait{"container_cpu_schedstat_runqueue_seconds_total",
                                   Family::counter, Family::nanoseconds,
                                   "Time that the cgroup's threads waited for a CPU."};
inline constexpr Family kSchedPeriods{"container_cpu_schedstat_run_periods_total", Family::counter,
                                      Family::count,
                                      "Times that one of the cgroup's threads was given a CPU."};

}  // namespace cgmeter
