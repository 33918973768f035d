#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/event_list.h"
#include "config/settings.h"

namespace cgmeter {

/// The kernel's tracepoints, as tracefs lists them. Looks for tracefs on first use, and never
/// mounts it.
class Tracepoints {
 public:
  explicit Tracepoints(Paths paths) : paths_(std::move(paths)) {}

  /// Returns the tracepoints that `event` names or matches, each with its perf type and ID and with
  /// the event's modifiers. Any other event is returned unchanged, because "a:b" may also be
  /// libpfm's EVENT:UMASK. Throws HostLacks if a pattern matches nothing, and BadInput for an
  /// invalid modifier or a pattern that can't be a tracepoint's.
  std::vector<EventSpec> expand(const EventSpec& event);

  /// For an event that could not be resolved: if its name looks like a tracepoint's, returns why
  /// that tracepoint was not found.
  std::optional<Error> explain_unknown(const EventSpec& event);

  /// The tracepoints whose "subsystem:name" matches the shell pattern, sorted.
  std::vector<EventSpec> matching(const std::string& pattern);

  /// Why tracefs can't be read, or nullopt if it can.
  std::optional<Error> unavailable();

 private:
  const Result<std::string>& directory();
  /// The "subsystem:name" of each tracepoint in the subsystems that match the shell pattern.
  std::vector<std::string> names_in(const std::string& subsystems);
  /// Reads each tracepoint's ID. Omits tracepoints without a readable ID, which perf can't open.
  std::vector<EventSpec> with_numbers(const std::vector<std::string>& names);
  Error why_not_found(const std::string& symbol);

  Paths paths_;
  std::optional<Result<std::string>> directory_;  // tracefs's `events`
};

}  // namespace cgmeter
