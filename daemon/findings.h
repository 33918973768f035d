#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace cgmeter {

class Monitor;

/// One thing that works on this host, or doesn't. Its text may hold names that users chose.
struct Finding {
  enum Level {
    ok,
    note,
    warning,  ///< less than the defaults promise, but nothing that was asked for by name
    failure,  ///< something that was asked for won't work
  };

  Level level = ok;
  std::string topic;  ///< one word, such as "cgroups" or "events"
  std::string text;
  std::string remedy;  ///< empty if there is nothing to do
};

/// What a started monitor knows about its host and settings. It opens no event and takes no
/// reading, so a running daemon may call it, on the monitor's thread.
std::vector<Finding> check_host(Monitor& monitor);

Finding to_finding(Finding::Level level, std::string topic, const Error& error);

}  // namespace cgmeter
