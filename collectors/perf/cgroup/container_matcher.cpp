#include "collectors/perf/cgroup/container_matcher.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

std::string_view own_or_pod_label(const Cgroup& cgroup, const std::string& key) {
  const std::string_view own = cgroup.container->label(key);
  if (!own.empty() || cgroup.parent->role.kind != CgroupRole::pod) return own;
  for (const auto& [name, sibling] : cgroup.parent->children) {
    if (is_sandbox(*sibling)) return sibling->container->label(key);
  }
  return {};
}

bool matches_whole(std::string_view value, const RE2& pattern) {
  return !value.empty() && RE2::FullMatch(to_valid_utf8(value), pattern);
}

}  // namespace

ContainerMatcher::ContainerMatcher(const ContainerMatch& match) {
  if (match.id) id_ = std::make_shared<RE2>(*match.id);
  for (const auto& [field, pattern] : {std::pair{&Container::name, match.name},
                                       {&Container::pod, match.pod},
                                       {&Container::pod_namespace, match.pod_namespace}}) {
    if (pattern) names_.emplace_back(field, std::make_shared<RE2>(*pattern));
  }
  for (const auto& [key, pattern] : match.labels) labels_[key] = std::make_shared<RE2>(pattern);
}

bool ContainerMatcher::matches(const Cgroup& cgroup) const {
  if (id_ && !matches_whole(cgroup.id, *id_)) return false;
  if (names_.empty() && labels_.empty()) return true;
  if (cgroup.role.kind != CgroupRole::container || !cgroup.container || is_sandbox(cgroup)) {
    return false;
  }
  const auto has_name = [&](const auto& name) {
    return matches_whole((*cgroup.container).*name.first, *name.second);
  };
  const auto has_label = [&](const auto& label) {
    return matches_whole(own_or_pod_label(cgroup, label.first), *label.second);
  };
  return std::ranges::all_of(names_, has_name) && std::ranges::all_of(labels_, has_label);
}

}  // namespace cgmeter
