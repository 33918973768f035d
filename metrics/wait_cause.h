#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <string_view>

namespace cgmeter {

/// What a CPU was doing while a thread was ready to run on it.
enum class WaitCause { own_limit, parent_limit, self, neighbor, system, idle, unknown };

/// The values of the `cause` label, in that order.
inline constexpr auto kWaitCauseNames = std::to_array<std::string_view>(
    {"own_limit", "parent_limit", "self", "neighbor", "system", "idle", "unknown"});

/// A value for each cause.
template <typename Cause, size_t Count, typename T>
struct ByCause : std::array<T, Count> {
  T& of(Cause cause) { return this->at(static_cast<size_t>(cause)); }
  const T& of(Cause cause) const { return this->at(static_cast<size_t>(cause)); }
  T sum() const { return std::reduce(this->begin(), this->end()); }
};

template <typename T>
using ByWaitCause = ByCause<WaitCause, kWaitCauseNames.size(), T>;

}  // namespace cgmeter
