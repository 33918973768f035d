#pragma once

#include <regex.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collectors/tree/selector.h"
#include "daemon/stat/meter.h"
#include "daemon/stat/options.h"

namespace cgmeter {

/// Which cgroups `stat` reports on, and what it calls them.
class StatScope {
 public:
  struct Entry {
    std::string label;  ///< unique in the list
    const MeteredCgroup* metered;
  };

  /// Throws BadInput.
  explicit StatScope(const StatOptions& options);

  /// The narrowest selection that the monitor can use. Names can't narrow it further, because a
  /// cgroup's name is only looked up once the cgroup is selected.
  Selection selection() const;
  /// Returns an error for each path, pattern or name that matches none of `cgroups`. Throws
  /// BadInput for a path that the --cgroup.* filters exclude.
  std::vector<BadInput> unmatched(
      const std::vector<std::shared_ptr<const Identity>>& cgroups) const;

  /// --container accepts the name (see has_name()) or the cgroup path of any workload, as `why`
  /// does. After this call, a name that matches a container in `cgroups` selects only containers,
  /// so that '*' doesn't also select the services.
  void prefer_containers(const std::vector<std::shared_ptr<const Identity>>& cgroups);

  bool covers(const Identity& cgroup) const;
  /// Whether the user named the cgroups, and so expects to see idle ones too.
  bool is_explicit() const { return !paths_.empty() || !patterns_.empty() || has_names(); }
  /// The cgroups given with -G in that order, then the rest by id.
  std::vector<Entry> list(const Meter& meter) const;

 private:
  struct Path {
    std::string typed;
    std::string id;
  };

  struct Pattern {
    std::string typed;
    std::shared_ptr<regex_t> compiled;

    bool matches(const Identity& cgroup) const;
  };

  /// A value of --container.
  struct Name {
    std::string typed;
    std::optional<std::string> id;  ///< if the name is a cgroup's path
    bool only_containers = false;

    bool matches(const Identity& cgroup) const;
  };

  bool covers_by_pattern(const Identity& cgroup) const;
  bool has_names() const { return !containers_.empty() || !pods_.empty(); }

  bool covers_by_name(const Identity& cgroup) const;
  const Path* find_path(const std::string& id) const;

  Selection filters_;
  std::vector<Path> paths_;
  std::vector<Pattern> patterns_;
  std::vector<Name> containers_;
  std::vector<std::string> pods_;
};

/// "NAMESPACE/POD/CONTAINER", "NAMESPACE/POD", a container's name, or else the cgroup's id.
std::string stat_label(const Identity& cgroup);

}  // namespace cgmeter
