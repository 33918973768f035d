#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/event_list.h"
#include "metrics/formula.h"

namespace cgmeter {

/// Events with formulas over them, in a variant for each kind of CPU. See docs/reference/groups.md.
struct NamedGroup {
  struct Variant {
    /// An RE2 pattern that must match the whole CPU id, with or without the revision. Empty matches
    /// any CPU.
    std::string cpu;
    std::vector<EventSet> events;
    std::vector<GroupMetric> metrics;

    bool matches_cpu(const std::string& cpu_id) const;
  };

  std::string name;
  std::string description;
  std::vector<Variant> variants;
  bool built_in = false;
};

// All of these throw BadInput.

NamedGroup parse_named_group(const std::string& name, std::string_view json);

/// The built-in groups and, unless `directory` is "", the groups in that directory, sorted by name.
/// A built-in group that shares a metric's name with a user's group is left out, with a warning.
std::vector<NamedGroup> load_named_groups(const std::string& directory);

/// The groups called `names`, in that order.
std::vector<NamedGroup> load_named_groups(const std::string& directory,
                                          const std::vector<std::string>& names);

}  // namespace cgmeter
