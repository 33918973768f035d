#include "daemon/stat/scope.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"
#include "daemon/workload_names.h"

namespace cgmeter {
namespace {

bool matches_name(const std::string& pattern, const std::string& name) {
  return !name.empty() && (pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0);
}

/// Whether the cgroup is a service, a machine or a job: a workload whose name comes from its cgroup
/// path and not from a container runtime.
bool is_named_by_path(const Identity& cgroup) {
  return cgroup.kind == SubjectKind::cgroup && cgroup.workload_kind != WorkloadKind::none &&
         cgroup.workload_kind != WorkloadKind::cgroup;
}

/// Whether `pattern` is the name of a container, a virtual machine or a job, or the name of a unit
/// with its suffix.
bool matches_container(const std::string& pattern, const Identity& cgroup) {
  if (is_named_by_path(cgroup)) {
    const bool names_units = pattern.ends_with(".service") || pattern.ends_with(".scope");
    if (cgroup.workload_kind == WorkloadKind::service && !names_units) return false;
    return matches_name(pattern, cgroup.workload);
  }
  return cgroup.kind == SubjectKind::container &&
         (matches_name(pattern, cgroup.name) || matches_name(pattern, cgroup.container) ||
          matches_name(pattern, stat_label(cgroup)) ||
          (pattern.size() >= kShortRuntimeIdLength && cgroup.runtime_id.starts_with(pattern)));
}

bool matches_pod(const std::string& pattern, const Identity& cgroup) {
  const bool with_namespace = pattern.find('/') != std::string::npos;
  return !cgroup.pod.empty() &&
         matches_name(pattern, with_namespace ? cgroup.pod_name() : cgroup.pod);
}

/// The cgroup's name as perf prints it: its path without the leading slash, or "/" for the root.
std::string name_in_perf(const Identity& cgroup) {
  return cgroup.id == "/" ? cgroup.id : cgroup.id.substr(1);
}

/// As in perf, an argument with a metacharacter is a regular expression. The exception is an
/// argument that is the exact path of an existing cgroup.
bool is_regular_expression(const std::string& typed, const Paths& paths) {
  if (typed.find_first_of("{}[]()|*+?^$") == std::string::npos) return false;
  const Mounts mounts = Mounts::find(paths).or_throw();
  return std::ranges::none_of(mounts.hierarchies(), [&](const Hierarchy& hierarchy) {
    return path_exists(hierarchy.path + id_of_path(typed, paths.cgroupfs));
  });
}

std::shared_ptr<regex_t> compile_basic(const std::string& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (::regcomp(compiled.get(), pattern.c_str(), REG_NOSUB) != 0)
    throw BadInput("--for-each-cgroup: '" + pattern + "' is not a basic regular expression");
  return {compiled.release(),
          [](regex_t* owned) { ::regfree(std::unique_ptr<regex_t>(owned).get()); }};
}

}  // namespace

bool StatScope::Pattern::matches(const Identity& cgroup) const {
  return ::regexec(compiled.get(), name_in_perf(cgroup).c_str(), 0, nullptr, 0) == 0;
}

bool StatScope::Name::matches(const Identity& cgroup) const {
  if (matches_container(typed, cgroup)) return true;
  if (only_containers) return false;
  return cgroup.id == id || (cgroup.workload_kind != WorkloadKind::none && has_name(cgroup, typed));
}

StatScope::StatScope(const StatOptions& options)
    : filters_(options.settings.selection), pods_(options.pods) {
  for (const std::string& typed : options.containers) {
    // With --wait, a wildcard pattern matches only containers. So `--wait --container '*'` waits
    // for the first container, even on a host that so far has only services.
    const bool awaits_pattern = options.wait && typed.find_first_of("*?[") != std::string::npos;
    containers_.push_back(
        {typed, id_if_path(typed, options.settings.paths.cgroupfs), awaits_pattern});
  }
  std::vector<std::string> paths = options.cgroups;
  for (const std::string& typed : options.cgroup_patterns) {
    if (is_regular_expression(typed, options.settings.paths)) {
      patterns_.push_back({typed, compile_basic(typed)});
    } else {
      paths.push_back(typed);
    }
  }
  for (const std::string& typed : paths) {
    std::string id = id_of_path(typed, options.settings.paths.cgroupfs);
    if (find_path(id) == nullptr) paths_.push_back({typed, std::move(id)});
  }
}

Selection StatScope::selection() const {
  Selection selection = filters_;
  if (!patterns_.empty()) return selection;
  if (has_names() && paths_.empty()) {
    selection.root = false;
  } else if (!has_names() && !paths_.empty()) {
    std::vector<std::string> patterns;
    patterns.reserve(paths_.size());
    for (const Path& path : paths_) patterns.push_back(RE2::QuoteMeta(to_valid_utf8(path.id)));
    selection.include = join(patterns, "|");
  }
  return selection;
}

std::vector<BadInput> StatScope::unmatched(
    const std::vector<std::shared_ptr<const Identity>>& cgroups) const {
  const Selector filters(filters_);
  std::vector<BadInput> errors;
  for (const Path& path : paths_) {
    const auto found = std::ranges::find(cgroups, path.id, &Identity::id);
    if (found == cgroups.end()) {
      errors.emplace_back(fmt::format("-G: there is no cgroup '{}'", path.id));
    } else if (!filters.selects(**found)) {
      const char* why = path.id.ends_with(".mount") ? "systemd's *.mount cgroups always are"
                                                    : "see the --cgroup.* filters";
      throw BadInput(fmt::format("-G: '{}' is left out", path.id), why);
    }
  }
  for (const Pattern& pattern : patterns_) {
    if (std::ranges::any_of(
            cgroups, [&](auto& each) { return pattern.matches(*each) && filters.selects(*each); }))
      continue;
    errors.emplace_back(
        "--for-each-cgroup: no selected cgroup matches '" + pattern.typed + "'",
        "as in perf, it is a basic regular expression, and paths lack their first slash");
  }
  const auto expect = [&](std::string_view kind, const std::string& typed, auto matches) {
    std::vector<std::string> known;
    bool found = false;
    for (const auto& identity : cgroups) {
      const Identity& cgroup = *identity;
      if (!filters.selects(cgroup)) continue;
      found |= matches(cgroup) && covers_by_name(cgroup);
      if (kind == "pod") {
        known.push_back(cgroup.pod);
      } else if (cgroup.workload_kind != WorkloadKind::none) {
        std::ranges::move(names_of(cgroup), std::back_inserter(known));
      }
    }
    if (found) return;
    std::erase_if(known, [&](const std::string& name) { return name.empty() || name == typed; });
    errors.emplace_back(fmt::format("--{0}: no selected {0} is called '{1}'", kind, typed),
                        did_you_mean(typed, known));
  };
  for (const Name& name : containers_)
    expect("container", name.typed, [&](const Identity& cgroup) { return name.matches(cgroup); });
  for (const std::string& pod : pods_)
    expect("pod", pod, [&](const Identity& cgroup) { return matches_pod(pod, cgroup); });
  return errors;
}

void StatScope::prefer_containers(const std::vector<std::shared_ptr<const Identity>>& cgroups) {
  const Selector filters(filters_);
  for (Name& name : containers_) {
    name.only_containers |= std::ranges::any_of(cgroups, [&](const auto& cgroup) {
      return filters.selects(*cgroup) && matches_container(name.typed, *cgroup);
    });
  }
}

bool StatScope::covers(const Identity& cgroup) const {
  return !is_explicit() || find_path(cgroup.id) != nullptr || covers_by_pattern(cgroup) ||
         covers_by_name(cgroup);
}

bool StatScope::covers_by_pattern(const Identity& cgroup) const {
  return std::ranges::any_of(patterns_,
                             [&](const Pattern& pattern) { return pattern.matches(cgroup); });
}

bool StatScope::covers_by_name(const Identity& cgroup) const {
  const auto is_named = [&](const Name& name) { return name.matches(cgroup); };
  const auto is_in_pod = [&](const std::string& pod) { return matches_pod(pod, cgroup); };
  return has_names() && (containers_.empty() || std::ranges::any_of(containers_, is_named)) &&
         (pods_.empty() || std::ranges::any_of(pods_, is_in_pod));
}

std::vector<StatScope::Entry> StatScope::list(const Meter& meter) const {
  std::vector<Entry> shown;
  for (const Path& path : paths_) {
    const auto found = meter.cgroups().find(path.id);
    if (found != meter.cgroups().end()) shown.push_back({path.typed, &found->second});
  }
  for (const auto& [id, metered] : meter.cgroups()) {
    if (find_path(id) != nullptr || !covers(*metered.identity)) continue;
    const Identity& cgroup = *metered.identity;
    const bool by_name = has_names() && is_named_by_path(cgroup);
    const std::string name = by_name ? cgroup.workload : stat_label(cgroup);
    shown.push_back({covers_by_pattern(cgroup) ? name_in_perf(cgroup) : name, &metered});
  }
  // A restarted container has the same name as its predecessor, so append an id to duplicate
  // labels. A live cgroup keeps its plain label unless another live cgroup has it too.
  std::map<std::string, size_t> alive;
  std::map<std::string, size_t> all;
  for (const Entry& entry : shown) {
    ++all[entry.label];
    if (!entry.metered->removed) ++alive[entry.label];
  }
  for (Entry& entry : shown) {
    if ((entry.metered->removed ? all : alive)[entry.label] == 1) continue;
    const std::string& runtime_id = entry.metered->identity->runtime_id;
    entry.label +=
        fmt::format(" ({})", runtime_id.empty() ? entry.metered->identity->id
                                                : runtime_id.substr(0, kShortRuntimeIdLength));
  }
  return shown;
}

const StatScope::Path* StatScope::find_path(const std::string& id) const {
  const auto found = std::ranges::find(paths_, id, &Path::id);
  return found == paths_.end() ? nullptr : &*found;
}

std::string stat_label(const Identity& cgroup) {
  if (cgroup.pod.empty()) return cgroup.name.empty() ? cgroup.id : cgroup.name;
  return cgroup.kind == SubjectKind::container ? cgroup.workload : cgroup.pod_name();
}

}  // namespace cgmeter
