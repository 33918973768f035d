#pragma once

#include <string>
#include <vector>

#include "collectors/tree/selector.h"
#include "daemon/stat/meter.h"
#include "daemon/stat/options.h"

namespace cgmeter {

/// Which cgroups `stat` reports on, and what it calls them.
class StatScope {
 public:
  struct Shown {
    std::string label;  ///< no other has the same
    const Metered* metered;
  };

  explicit StatScope(const StatOptions& options);

  /// What the monitor has to count: no more than is needed, but a name is known only once its
  /// cgroup is selected.
  Selection selection() const;
  /// Throws BadInput if a path or name matches nothing.
  void expect_matches(const std::vector<std::shared_ptr<const Identity>>& cgroups) const;

  bool covers(const Identity& cgroup) const;
  /// Whether the user named the cgroups, and so expects to see even those that are idle.
  bool is_explicit() const { return !paths_.empty() || has_names(); }
  /// Those of -G in its order, then the rest by id.
  std::vector<Shown> list(const Meter& meter) const;

 private:
  struct Path {
    std::string typed;
    std::string id;
  };

  bool has_names() const { return !containers_.empty() || !pods_.empty(); }

  bool covers_by_name(const Identity& cgroup) const;
  const Path* find_path(const std::string& id) const;

  Selection filters_;
  std::vector<Path> paths_;
  std::vector<std::string> containers_;
  std::vector<std::string> pods_;
};

/// "NAMESPACE/POD/CONTAINER", "NAMESPACE/POD", a container's name, or else the cgroup's id.
std::string stat_label(const Identity& cgroup);

}  // namespace cgmeter
