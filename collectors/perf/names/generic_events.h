#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cgmeter {

/// An event that has the same name on every CPU.
struct GenericEvent {
  std::string name;
  std::optional<std::string> alias;
  uint32_t type = 0;
  uint64_t config = 0;
};

/// Software, hardware and cache events, by the names that `perf list` gives them.
const std::vector<GenericEvent>& generic_events();

/// Looks up a name or an alias, ignoring case. Null if there is no such event.
const GenericEvent* find_generic_event(std::string_view name);

/// If `name` is clearly a misspelling of a generic event's name or alias, returns the right
/// spelling. The answer is the same on every host, and a vendor's event is never taken for a
/// misspelling.
std::optional<std::string> misspelled_generic_name(std::string_view name);

}  // namespace cgmeter
