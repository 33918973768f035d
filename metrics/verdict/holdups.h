// The parts of judge(), one for each resource.
#pragma once

#include <string>

#include "metrics/verdict/suspects.h"
#include "metrics/verdict/verdict.h"
#include "metrics/verdict/wording.h"
#include "metrics/verdict/work_time.h"

namespace cgmeter {

/// The evidence on one workload, and the verdict that is being made of it.
struct Inquiry {
  const CgroupInterval& workload;
  const Observation* observation;  ///< null if the workload was not sampled
  WorkTime work;
  Suspects& suspects;
  size_t max_culprits;
  Verdict& verdict;

  const HostFacts& host() const { return workload.whole().later().host(); }
  Holdup& add(Holdup holdup) const { return verdict.holdups.emplace_back(std::move(holdup)); }
  void note(std::string sentence) const { verdict.notes.push_back(std::move(sentence)); }
  /// Returns the family's increase. If the increase is unknown, adds `what` to Verdict::unseen,
  /// unless the workload has ended: an ended workload has only its final counts.
  std::optional<double> increase_or_unseen(const Family& family, std::string_view what) const;
};

/// The throughput of an old spinning disk, in bytes per second.
inline constexpr double kSlowDiskBytesPerSecond = 20 << 20;

/// Kills and refused forks.
void judge_events(const Inquiry& inquiry);
void judge_cpu(const Inquiry& inquiry);
/// Whether a run queue wait is only the normal result of threads that sometimes become runnable at
/// the same time on a CPU that is not saturated. `cpus` is the combined usage of those threads, in
/// CPUs. The threshold is just under one CPU, because the threads' affinity is not known.
bool is_normal_queueing(const LostTime& lost, double cpus);
/// For a significant wait behind other workloads. Returns nothing if the wait is normal.
std::optional<Holdup> judge_neighbors(const Inquiry& inquiry, const LostTime& lost);
/// Returns whether the workload's wait for I/O is a result of its lack of memory.
bool judge_memory(const Inquiry& inquiry);
void judge_disks(const Inquiry& inquiry);
/// Time spent frozen or stopped, and uninterruptible sleeps that are for neither memory nor I/O.
void judge_sleeps(const Inquiry& inquiry);
/// Locks, sockets, descriptors and busy threads.
void judge_samples(const Inquiry& inquiry, const Observation& observation);

/// The seconds of waiting for locks and upstreams that judge_samples() may report. WorkTime counts
/// them as time in which the workload had work.
double sampled_wait_seconds(const CgroupInterval& workload, const Observation& observation);
/// The wait for I/O, including dirty page throttling, or nullopt if the wait was not measured.
std::optional<LostTime> io_wait_of(const Inquiry& inquiry);
std::vector<TimePart> split_thread_time(const CgroupInterval& workload,
                                        const Observation& observation);

/// The cgroup's ancestors that are in the interval, nearest first, without the root.
std::vector<const CgroupInterval*> ancestors_of(const CgroupInterval& cgroup);
/// For a sentence: a pod as "shop/orders-0", a slice as "batch.slice", or else the cgroup's path.
std::string name_of_ancestor(const CgroupInterval& ancestor, const CgroupInterval& workload);

}  // namespace cgmeter
