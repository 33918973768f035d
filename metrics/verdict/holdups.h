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
  /// The family's increase. If that is unknown, adds `what` to Verdict::unseen, except for a
  /// workload that has ended and so has only its final counts.
  std::optional<double> increase_or_unseen(const Family& family, std::string_view what) const;
};

/// What an old spinning disk reads or writes.
inline constexpr double kSlowDiskBytesInSecond = 20 << 20;

/// Kills and refused forks.
void judge_events(const Inquiry& inquiry);
void judge_cpu(const Inquiry& inquiry);
/// Threads that have CPU time to spare still meet now and then. `cpus` is what they used together.
/// The threshold is for one CPU, because which CPUs they may use is not known.
bool is_chance_meeting(const LostTime& lost, double cpus);
/// For a significant wait behind other workloads. Returns nothing if the wait is normal.
std::optional<Holdup> judge_neighbors(const Inquiry& inquiry, const LostTime& lost);
/// Returns whether the workload's wait for I/O is a result of its lack of memory.
bool judge_memory(const Inquiry& inquiry);
void judge_disks(const Inquiry& inquiry);
/// Being stopped, and sleeps in the kernel that are for neither memory nor I/O.
void judge_sleeps(const Inquiry& inquiry);
/// Locks, sockets, descriptors and busy threads.
void judge_samples(const Inquiry& inquiry, const Observation& observation);

/// The waits for locks and upstreams that judge_samples() may report, which are time with work.
double sampled_wait_seconds(const CgroupInterval& workload, const Observation& observation);
/// The wait for I/O with the pauses for dirty pages, if that is known.
std::optional<LostTime> io_wait_of(const Inquiry& inquiry);
std::vector<TimePart> split_thread_time(const CgroupInterval& workload,
                                        const Observation& observation);

/// The cgroup's ancestors that are in the interval, nearest first, without the root.
std::vector<const CgroupInterval*> ancestors_of(const CgroupInterval& cgroup);
/// For a sentence: a pod as "shop/orders-0", a slice as "batch.slice", or else the cgroup's path.
std::string name_of_ancestor(const CgroupInterval& ancestor, const CgroupInterval& workload);

}  // namespace cgmeter
