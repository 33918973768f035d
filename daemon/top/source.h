#pragma once

#include <functional>
#include <set>

#include "daemon/monitor.h"
#include "daemon/remote/server.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {

/// Where `cgmeter top` gets its figures. Both functions may block, and throw Failure. Call them on
/// the thread of the Monitor, if there is one.
struct TopSource {
  /// The JSON of a LiveView, with the rates since the previous call.
  std::function<VerdictJson()> live;
  /// As processes_json().
  std::function<VerdictJson(const std::set<std::string>& ids)> processes;
};

/// `monitor`, `settings` and `daemon` must outlive the TopSource that is made from them.
TopSource source_of_monitor(Monitor& monitor, const Settings& settings);
TopSource source_of_daemon(const RemoteServer& daemon);

}  // namespace cgmeter
