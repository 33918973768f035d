#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/verdict/vitals.h"

namespace cgmeter {

/// One thing that held a workload back. Its sentences may contain names that users chose.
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
  std::optional<double> share;  ///< of the time, from 0 to 1
  std::string summary;
  std::vector<std::string> evidence;
  std::string remedy;
  std::vector<Party> culprits;  ///< measured; the amounts are seconds of wait
  std::vector<Party> suspects;  ///< only likely; the amounts are bytes

  /// Lost work comes before lost time.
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
  std::optional<double> cpus;                ///< that it used
  std::optional<ByWaitCause<double>> waits;  ///< seconds, summed over its threads
  std::map<std::string, double> formulas;    ///< IPC and top-down, where they are counted
  std::vector<Holdup> holdups;               ///< the worst first; empty if nothing held it back
  std::vector<std::string> notes;            ///< sentences
  std::vector<std::string> unseen;           ///< what can't be seen for it, such as "I/O stalls"
};

/// A verdict on each workload, the worst off first.
std::vector<Verdict> judge(const Vitals& earlier, const Vitals& later);

}  // namespace cgmeter
