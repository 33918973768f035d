#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// Another workload, and how much it contributed to a Holdup.
struct Contributor {
  std::string name;
  std::string id;
  double amount = 0;
};

/// One thing that held a workload back. The sentences may contain names that users chose.
struct Holdup {
  enum Reason {
    oom_kills,
    process_limit,
    own_quota,
    parent_quota,
    neighbors,
    own_threads,
    system,
    cpu_wait,  ///< where the causes can't be told apart
    thrashing,
    memory_reclaim,
    io,
  };

  Reason reason = cpu_wait;
  std::optional<double> share;  ///< of the time in which the workload had work, from 0 to 1
  std::string summary;
  std::vector<std::string> evidence;
  std::string remedy;
  std::vector<Contributor> culprits;  ///< measured; the amounts are seconds of wait
  std::vector<Contributor> suspects;  ///< only likely; the amounts are bytes

  /// The higher, the worse. OOM kills and refused forks, which lose work, rank above any delay.
  double rank() const;
};

/// As in JSON: "own_quota".
std::string_view reason_name(Holdup::Reason reason);
/// For a table: "own quota".
std::string_view reason_title(Holdup::Reason reason);

/// What held one workload back between two readings.
struct Verdict {
  std::shared_ptr<const Identity> identity;
  double seconds = 0;
  std::optional<double> cpus;                ///< the mean CPU use
  std::optional<ByWaitCause<double>> waits;  ///< seconds, summed over the threads
  std::map<std::string, double> formulas;    ///< IPC and top-down, where they are counted
  std::vector<Holdup> holdups;               ///< the worst first; empty if nothing held it back
  std::vector<std::string> notes;            ///< sentences
  std::vector<std::string> unseen;           ///< what could not be measured, such as "OOM kills"

  /// The rank of the worst holdup, or 0 without one.
  double rank() const { return holdups.empty() ? 0 : holdups.front().rank(); }
};

/// The families that judge() needs of the earlier reading.
std::vector<const Family*> verdict_families();

/// A verdict on each workload, the worst off first. A holdup names at most `max_culprits`.
std::vector<Verdict> judge(const Interval& interval, size_t max_culprits);

}  // namespace cgmeter
