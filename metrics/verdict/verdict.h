#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/interval/interval.h"
#include "metrics/verdict/observation.h"

namespace cgmeter {

/// Another workload, and how much it contributed to a Holdup.
struct Contributor {
  std::string name;
  std::string id;
  double amount = 0;
  std::optional<double> share;  ///< for a wait, the part of Holdup::share that this culprit caused
};

/// One thing that held a workload back. The sentences may contain names that users chose.
struct Holdup {
  enum Reason {
    oom_kills,
    process_limit,
    descriptor_limit,
    stopped,
    own_quota,
    parent_quota,
    cpuset,
    neighbors,
    own_threads,
    one_thread,
    system,
    steal,
    interrupts,
    cpu_wait,  ///< where the causes can't be told apart
    thrashing,
    memory_reclaim,
    io_limit,
    io,
    kernel_wait,
    file_lock,
    upstream,
    listen_queue,
  };

  Reason reason = cpu_wait;
  std::optional<double> share;  ///< of the time in which the workload had work, from 0 to 1
  std::string summary;
  std::vector<std::string> evidence;
  std::string remedy;
  /// The workloads that were measured to cause the holdup, the worst first. The amounts are evicted
  /// bytes if is_of_memory(), and otherwise seconds.
  std::vector<Contributor> culprits;
  std::vector<Contributor> suspects;  ///< only likely; the amounts are bytes

  bool is_of_memory() const { return reason == thrashing || reason == memory_reclaim; }
  /// The higher, the worse. For most reasons this is the share.
  double rank() const;
};

/// One of the things on which a workload's threads spent their time.
struct TimePart {
  std::string_view key;  ///< as in JSON
  double seconds = 0;    ///< summed over the threads
};

/// The description of a TimePart::key, such as "waiting for a CPU". A key without a description, as
/// from a newer daemon, is returned unchanged.
std::string_view time_part_words(std::string_view key);

/// As in JSON: "own_quota".
std::string_view reason_name(Holdup::Reason reason);
/// For a table: "own quota".
std::string_view reason_title(Holdup::Reason reason);

/// What held one workload back between two readings.
struct Verdict {
  std::shared_ptr<const Identity> identity;
  std::string node;  ///< only in a verdict from Prometheus
  /// The name to display. The cgroup's path is appended if another workload has the same name.
  std::string name;
  double seconds = 0;
  std::optional<double> cpus;                ///< the mean CPU use
  std::optional<ByWaitCause<double>> waits;  ///< seconds, summed over the threads
  /// All of the threads' time, the largest part first. Empty if the threads were not sampled.
  std::vector<TimePart> time;
  std::map<std::string, double> formulas;  ///< IPC and top-down, where they are counted
  std::vector<Holdup> holdups;             ///< the worst first; empty if there is nothing to fix
  std::vector<std::string> notes;          ///< sentences
  std::vector<std::string> unseen;         ///< what could not be measured, such as "OOM kills"

  /// Keeps only the holdups for OOM kills and refused forks, and clears `time`, `notes` and
  /// `unseen`. For an interval that is too short to give meaningful shares of time.
  void keep_only_events();
  /// The rank of the worst holdup, or 0 without one.
  double rank() const { return holdups.empty() ? 0 : holdups.front().rank(); }
};

/// The families that judge() needs of the earlier reading.
std::vector<const Family*> verdict_families();

/// A verdict on each workload, the worst off first. A holdup names at most `max_culprits`.
std::vector<Verdict> judge(const Interval& interval, size_t max_culprits,
                           const Observations& observations = {});

}  // namespace cgmeter
