#include "daemon/prometheus/promql.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "base/text.h"

namespace cgmeter {
namespace {

/// A label value to match exactly or, if `is_prefix`, a prefix of the values to match.
struct Stem {
  std::string text;
  bool is_prefix = false;

  auto operator<=>(const Stem&) const = default;
};

/// The length in bytes of the common prefix of `a` and `b`, rounded down to whole UTF-8 characters.
size_t common_length(const std::string& a, const std::string& b) {
  return truncated(a, static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin())).size();
}

/// Returns a regular expression that matches any of `stems`, with common prefixes factored out.
/// `stems` must be sorted and share their first `done` bytes. The expression omits those bytes.
std::string alternatives(std::span<const Stem> stems, size_t done) {
  const std::string& first = stems.front().text;
  const size_t shared = common_length(first, stems.back().text);
  const std::string head = RE2::QuoteMeta(first.substr(done, shared - done));
  if (stems.size() == 1) return head + (stems.front().is_prefix ? ".*" : "");
  std::vector<std::string> branches;
  while (!stems.empty()) {
    size_t count = 1;
    while (count < stems.size() && common_length(stems.front().text, stems[count].text) > shared)
      ++count;
    branches.push_back(alternatives(stems.first(count), shared));
    stems = stems.subspan(count);
  }
  return fmt::format("{}(?:{})", head, join(branches, "|"));
}

std::string pattern_of_stems(const std::set<Stem>& stems) {
  return stems.empty() ? "" : alternatives(std::vector(stems.begin(), stems.end()), 0);
}

/// The shortest prefix of the path `subtree` that matches no path in `known`, other than the paths
/// that start with `subtree`.
std::string shortest_prefix(const std::string& subtree, const std::set<std::string>& known) {
  size_t shared = 0;
  auto next = known.lower_bound(subtree);
  if (next != known.begin()) shared = common_length(subtree, *std::prev(next));
  while (next != known.end() && next->starts_with(subtree)) ++next;
  if (next != known.end()) shared = std::max(shared, common_length(subtree, *next));
  // Keep at least one character of the last path component. A shorter prefix would match all the
  // other children of the parent cgroup.
  size_t length = std::max(shared, subtree.rfind('/') + 1) + 1;
  while (is_utf8_continuation(subtree, length)) ++length;
  return subtree.substr(0, length);
}

}  // namespace

// Quote the value as JSON: PromQL takes Go's string literals, and a JSON string is one.
std::string label_matcher(std::string_view name, std::string_view how, std::string_view value) {
  return fmt::format(
      "{}{}{}", name, how,
      nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::string pattern_of(const std::set<std::string>& values) {
  return pattern_of_ids(values, {}, {});
}

std::string pattern_of_ids(const std::set<std::string>& exact,
                           const std::set<std::string>& subtrees,
                           const std::set<std::string>& known) {
  std::set<Stem> stems;
  for (const std::string& id : exact) stems.insert({id});
  for (const std::string& subtree : subtrees) stems.insert({shortest_prefix(subtree, known), true});
  return pattern_of_stems(stems);
}

}  // namespace cgmeter
