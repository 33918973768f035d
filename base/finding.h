#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/result.h"

namespace cgmeter {

/// The result of one check of this host. The text may contain names that users chose.
struct Finding {
  enum Level {
    ok,
    note,
    warning,  ///< something that is on by default, and that the user didn't ask for, won't work
    failure,  ///< something that was asked for won't work
  };

  Level level = ok;
  std::string topic;  ///< one word, such as "cgroups" or "events"
  std::string text;
  std::string remedy;  ///< empty if there is nothing to do
  /// False if FindingLog must skip this finding: other code logs the same problem when it occurs,
  /// or the text holds a measurement that keeps changing, or the text may be secret.
  bool is_for_log = true;
};

Finding to_finding(Finding::Level level, std::string topic, const Error& error);

/// Returns `finding` with is_for_log cleared.
Finding not_for_log(Finding finding);

/// Logs findings in the words that `cgmeter check` prints: a note as information, and anything
/// worse as a warning.
class FindingLog {
 public:
  /// Skips the findings that were also passed to the previous call, so that a lasting problem is
  /// logged once.
  void write(const std::vector<Finding>& findings);

 private:
  std::set<std::string> previous_lines_;
};

}  // namespace cgmeter
