#include "daemon/why/names.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"

namespace cgmeter {
namespace {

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

}  // namespace

bool names_workload(const std::string& name, const Identity& workload) {
  if (name.starts_with('/')) {
    const std::string path = name.ends_with('/') ? name : name + '/';
    const std::string own = workload.id + '/';
    if (own.starts_with(path) || path.starts_with(own)) return true;
  }
  if (name.size() >= kShortRuntimeIdLength && workload.runtime_id.starts_with(name)) return true;
  return std::ranges::any_of(names_of(workload), [&](const std::string& known) {
    return name == known || ::fnmatch(name.c_str(), known.c_str(), 0) == 0;
  });
}

void expect_workloads(const std::vector<std::string>& names, const Reading& reading) {
  for (const std::string& name : names) {
    std::vector<std::string> known;
    bool found = false;
    for (const Subject& cgroup : reading.subjects()) {
      if (!cgroup.is_workload) continue;
      found |= names_workload(name, *cgroup.identity);
      std::ranges::move(names_of(*cgroup.identity), std::back_inserter(known));
    }
    if (!found)
      throw BadInput(fmt::format("no workload is called '{}'", name), did_you_mean(name, known));
  }
}

}  // namespace cgmeter
