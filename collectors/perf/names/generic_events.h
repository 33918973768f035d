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

/// By name or alias, in any case. Null if there is none.
const GenericEvent* find_generic_event(std::string_view name);

/// The generic name or alias of which `name` is evidently a misspelling, if any. This is the same
/// on every host, and no vendor's event counts as one.
std::optional<std::string> misspelled_generic_name(std::string_view name);

}  // namespace cgmeter
