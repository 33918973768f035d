#include "daemon/workload_names.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"

namespace cgmeter {

namespace {

/// Derives the name of the pod's Deployment, StatefulSet, DaemonSet or job from the pod's name.
/// Kubernetes controllers append a hash, a random suffix or an ordinal to their own name, and a
/// CronJob appends the scheduled time in minutes to name each Job. The hashes and suffixes contain
/// no vowels and none of the digits 0, 1 and 3.
std::string owner_of_pod(const std::string& pod) {
  static const RE2 kGenerated(
      "(.+?)(?:(?:-[bcdfghj-np-tv-xz24-9]{6,10}|-[0-9]{8})?-[bcdfghj-np-tv-xz24-9]{5}|-[0-9]+)");
  std::string owner;
  return RE2::FullMatch(pod, kGenerated, &owner) ? owner : pod;
}

/// The names that the workload shares with its replicas and with the rest of its namespace.
std::vector<std::string> group_names_of(const Identity& workload) {
  std::vector<std::string> names(kServiceLabels.size());
  std::ranges::transform(kServiceLabels, names.begin(),
                         [&](std::string_view label) { return workload.labels.find(label); });
  if (!workload.pod.empty()) {
    const std::string owner = owner_of_pod(workload.pod);
    const std::string whole = workload.pod_namespace + "/" + owner;
    names.insert(names.end(),
                 {workload.pod_namespace, owner, whole, whole + "/" + workload.container});
  }
  std::erase(names, "");
  return names;
}

bool is_among(const std::string& name, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& known) {
    return name == known || ::fnmatch(name.c_str(), known.c_str(), 0) == 0;
  });
}

}  // namespace

std::vector<std::string> names_of(const Identity& workload) {
  std::vector<std::string> names{workload.workload, workload.id, workload.name, workload.container,
                                 workload.pod};
  if (!workload.pod.empty()) names.push_back(workload.pod_name());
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
  return is_among(name, names_of(workload));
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
  return has_name(workload, name) || is_among(name, group_names_of(workload));
}

void expect_workloads(const std::vector<std::string>& names,
                      const std::vector<const Identity*>& workloads, const std::string& cgroupfs) {
  for (const std::string& name : names) {
    const auto is_named = [&](const Identity* each) {
      return names_workload(name, *each, cgroupfs);
    };
    if (std::ranges::any_of(workloads, is_named)) continue;
    std::vector<std::string> known;
    for (const Identity* workload : workloads) {
      std::ranges::move(names_of(*workload), std::back_inserter(known));
      std::ranges::move(group_names_of(*workload), std::back_inserter(known));
    }
    throw BadInput(fmt::format("no workload is called '{}'", name), did_you_mean(name, known));
  }
}

void expect_workloads(const std::vector<std::string>& names, const Reading& reading,
                      const std::string& cgroupfs) {
  std::vector<const Identity*> workloads;
  for (const Subject& cgroup : reading.subjects()) {
    if (cgroup.is_workload) workloads.push_back(cgroup.identity.get());
  }
  expect_workloads(names, workloads, cgroupfs);
}

}  // namespace cgmeter
