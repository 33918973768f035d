#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/event_list.h"
#include "config/settings.h"

namespace cgmeter {

/// The kernel's tracepoints, as tracefs lists them. It looks for tracefs when first asked, and
/// never mounts it.
class Tracepoints {
 public:
  explicit Tracepoints(Paths paths) : paths_(std::move(paths)) {}

  /// The tracepoints that `event` names or matches, each with its numbers and the event's
  /// modifiers. Any other event comes back as it is: "a:b" may also be libpfm's EVENT:UMASK. Throws
  /// HostLacks if a pattern matches nothing, and BadInput.
  std::vector<EventSpec> expand(const EventSpec& event);

  /// Why there is no such tracepoint, if an event that nothing else knows looks like one.
  std::optional<Error> explain_unknown(const EventSpec& event);

  /// Those whose "subsystem:name" matches the shell pattern, sorted.
  std::vector<EventSpec> matching(const std::string& pattern);

  /// Why none can be found, if that is so.
  std::optional<Error> unavailable();

 private:
  const Result<std::string>& directory();
  /// As "subsystem:name", for the subsystems that match the pattern.
  std::vector<std::string> names_in(const std::string& subsystems);
  /// Leaves out those that perf events can't use.
  std::vector<EventSpec> with_numbers(const std::vector<std::string>& names);
  Error why_not_found(const std::string& symbol);

  Paths paths_;
  std::optional<Result<std::string>> directory_;  // tracefs's `events`
};

}  // namespace cgmeter
