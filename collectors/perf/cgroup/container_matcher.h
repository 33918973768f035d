#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/tree/cgroup.h"
#include "config/settings.h"

namespace re2 {
class RE2;
}

namespace cgmeter {

/// A ContainerMatch with its regular expressions compiled. A match that has only an `id` can select
/// any cgroup. Any other match selects only containers, and never a pod's pause container. A label
/// that a container lacks is looked up on its pod.
class ContainerMatcher {
 public:
  explicit ContainerMatcher(const ContainerMatch& match);

  bool matches(const Cgroup& cgroup) const;

 private:
  using Pattern = std::shared_ptr<const re2::RE2>;

  Pattern id_;
  std::vector<std::pair<std::string Container::*, Pattern>> names_;
  std::map<std::string, Pattern> labels_;
};

}  // namespace cgmeter
