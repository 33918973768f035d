#pragma once

#include <string>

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
};

Finding to_finding(Finding::Level level, std::string topic, const Error& error);

}  // namespace cgmeter
