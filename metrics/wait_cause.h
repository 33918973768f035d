#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace cgmeter {

/// What a CPU was doing while a thread was ready to run on it.
enum class WaitCause { own_limit, parent_limit, self, neighbor, system, idle, unknown };

/// The values of the `cause` label, in that order.
inline constexpr auto kWaitCauseNames = std::to_array<std::string_view>(
    {"own_limit", "parent_limit", "self", "neighbor", "system", "idle", "unknown"});

/// A label value that this version doesn't know is WaitCause::unknown.
inline WaitCause wait_cause_named(std::string_view name) {
  const auto* found = std::ranges::find(kWaitCauseNames, name);
  if (found == kWaitCauseNames.end()) return WaitCause::unknown;
  return static_cast<WaitCause>(found - kWaitCauseNames.begin());
}

/// A value for each cause.
template <typename T>
struct ByWaitCause : std::array<T, kWaitCauseNames.size()> {
  T& of(WaitCause cause) { return this->at(static_cast<size_t>(cause)); }
  const T& of(WaitCause cause) const { return this->at(static_cast<size_t>(cause)); }
};

}  // namespace cgmeter
