// Escaping for PromQL. User input and label values enter a query only through these functions.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cgmeter {

/// A label matcher such as `name="value"`. `how` is the operator, such as "=" or "=~". `value` is
/// escaped, but `name` must already be a valid label name.
std::string label_matcher(std::string_view name, std::string_view how, std::string_view value);

/// A regular expression for exactly these values.
std::string pattern_of(const std::set<std::string>& values);

/// A short regular expression that matches the cgroup paths in `exact`, and the paths that start
/// with one of `subtrees`. To stay short it abbreviates the subtrees, so it may match further
/// paths, but none that is in `known`.
std::string pattern_of_ids(const std::set<std::string>& exact,
                           const std::set<std::string>& subtrees,
                           const std::set<std::string>& known);

}  // namespace cgmeter
