// The only place where text from a user or a label enters a query.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cgmeter {

/// `name="value"`, with the operator `how`. `name` must be a valid label name.
std::string label_matcher(std::string_view name, std::string_view how, std::string_view value);

/// A regular expression for exactly these values.
std::string pattern_of(const std::set<std::string>& values);

/// A short regular expression for the cgroup paths in `exact`, and for those that start with one of
/// `subtrees`. It also admits paths that the caller doesn't know of, but no other path in `known`.
std::string pattern_of_ids(const std::set<std::string>& exact,
                           const std::set<std::string>& subtrees,
                           const std::set<std::string>& known);

}  // namespace cgmeter
