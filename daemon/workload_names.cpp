#include "daemon/workload_names.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"

namespace cgmeter {

std::vector<std::string> names_of(const Identity& workload) {
  std::vector<std::string> names{workload.workload, workload.id, workload.name, workload.container,
                                 workload.pod};
  if (!workload.pod.empty()) names.push_back(workload.pod_namespace + "/" + workload.pod);
  if (constexpr std::string_view kSuffix = ".service"; workload.workload.ends_with(kSuffix))
    names.push_back(workload.workload.substr(0, workload.workload.size() - kSuffix.size()));
  if (workload.workload_kind == WorkloadKind::cgroup) {
    names.push_back(workload.id.substr(1));
    names.push_back(workload.id.substr(workload.id.rfind('/') + 1));
  }
  std::erase(names, "");
  return names;
}

bool has_name(const Identity& workload, const std::string& name) {
  if (name.size() >= kShortRuntimeIdLength && workload.runtime_id.starts_with(name)) return true;
  return std::ranges::any_of(names_of(workload), [&](const std::string& known) {
    return name == known || ::fnmatch(name.c_str(), known.c_str(), 0) == 0;
  });
}

std::string id_of_path(std::string_view path, const std::string& cgroupfs) {
  if (path == cgroupfs || path.starts_with(cgroupfs + "/")) path.remove_prefix(cgroupfs.size());
  return "/" + join(split_list(path, '/'), "/");
}

std::optional<std::string> id_if_path(const std::string& name, const std::string& cgroupfs) {
  if (name.find('/') == std::string::npos && !name.ends_with(".slice")) return std::nullopt;
  return id_of_path(name, cgroupfs);
}

bool names_workload(const std::string& name, const Identity& workload,
                    const std::string& cgroupfs) {
  if (const auto id = id_if_path(name, cgroupfs)) {
    const std::string path = *id == "/" ? *id : *id + '/';
    const std::string own = workload.id + '/';
    if (own.starts_with(path) || path.starts_with(own)) return true;
  }
  return has_name(workload, name);
}

void expect_workloads(const std::vector<std::string>& names, const Reading& reading,
                      const std::string& cgroupfs) {
  for (const std::string& name : names) {
    std::vector<std::string> known;
    bool found = false;
    for (const Subject& cgroup : reading.subjects()) {
      if (!cgroup.is_workload) continue;
      found |= names_workload(name, *cgroup.identity, cgroupfs);
      std::ranges::move(names_of(*cgroup.identity), std::back_inserter(known));
    }
    if (!found)
      throw BadInput(fmt::format("no workload is called '{}'", name), did_you_mean(name, known));
  }
}

}  // namespace cgmeter
