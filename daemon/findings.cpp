#include "daemon/findings.h"

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"
#include "collectors/tree/inventory.h"

namespace cgmeter {
namespace {

/// A controller that a collector depends on.
struct RequiredController {
  std::string_view collector;
  Controller controller;
  std::string_view name;     // on v1
  std::string_view v2_name;  // in cgroup.controllers; empty if v2 needs no controller for it
  Finding::Level level;      // failure if the collector is opt-in and is useless without it
  bool only_on_v1 = false;
};

constexpr auto kRequiredControllers = std::to_array<RequiredController>({
    {"cpu", Controller::cpuacct, "cpuacct", "", Finding::warning},
    {"cpu", Controller::cpu, "cpu", "cpu", Finding::warning},
    {"memory", Controller::memory, "memory", "memory", Finding::warning},
    {"diskio", Controller::blkio, "blkio", "io", Finding::warning},
    {"process", Controller::pids, "pids", "pids", Finding::warning},
    {"numa", Controller::memory, "memory", "memory", Finding::failure},
    {"hugetlb", Controller::hugetlb, "hugetlb", "hugetlb", Finding::failure},
    {"cpuset", Controller::cpuset, "cpuset", "cpuset", Finding::failure, true},
    {"percpu", Controller::cpuacct, "cpuacct", "", Finding::failure, true},
});

bool has_controller(const Hierarchy* hierarchy, std::string_view v2_name) {
  if (hierarchy == nullptr) return false;
  if (!hierarchy->v2 || v2_name.empty()) return true;
  const auto names =
      split_list(read_line(hierarchy->path + "/cgroup.controllers").value_or(""), ' ');
  return std::ranges::count(names, v2_name) > 0;
}

void check_layout(const Inventory& inventory, std::vector<Finding>& findings) {
  const Settings& settings = inventory.context().settings;
  const Mounts& mounts = inventory.context().files.mounts();
  findings.push_back({Finding::ok, "cgroups",
                      fmt::format("{} layout at {}", mounts.layout(), settings.paths.cgroupfs)});
  // On v2, every cgroup but the host's root has a cgroup.type file.
  const Hierarchy* unified = mounts.of(Controller::unified);
  if (unified != nullptr && unified->real && path_exists(unified->path + "/cgroup.type")) {
    findings.push_back({Finding::warning, "cgroups", "this is only a part of the host's cgroups",
                        "Mount the host's /sys/fs/cgroup, and name it with --path.cgroupfs"});
  }
  for (const RequiredController& need : kRequiredControllers) {
    const Hierarchy* hierarchy = mounts.of(need.controller);
    if (!settings.collects(need.collector)) continue;
    if (need.only_on_v1 && mounts.is_v2(need.controller)) {
      findings.push_back(
          {need.level, "cgroups",
           fmt::format("cgroup v2 has no figures for the {} collector", need.collector),
           fmt::format("Turn it off: --no-collector.{}", need.collector)});
      continue;
    }
    if (has_controller(hierarchy, need.v2_name)) continue;
    findings.push_back(
        {need.level, "cgroups",
         fmt::format("no {} controller, so the {} collector lacks its series",
                     hierarchy != nullptr ? need.v2_name : need.name, need.collector),
         "Mount it, and see that cgroup_disable= on the kernel's command line "
         "doesn't name it"});
  }
  if (!settings.collects("pressure")) return;
  if (unified == nullptr || !read_line(join_path(settings.paths.procfs, "pressure/cpu"))) {
    findings.push_back({Finding::note, "cgroups",
                        "the kernel doesn't tell how long cgroups wait for CPU, memory and I/O",
                        "Boot with psi=1, and with cgroup v2 mounted"});
  }
}

struct CgroupSummary {
  size_t selected = 0;
  size_t containers = 0;
  std::vector<const Cgroup*> unnamed;
};

CgroupSummary summarize_cgroups(const Inventory& inventory) {
  CgroupSummary summary;
  for_each_cgroup(inventory.context().tree.root(), [&](const Cgroup& cgroup) {
    if (!cgroup.selected) return;
    ++summary.selected;
    if (cgroup.role.kind != CgroupRole::container || inventory.naming().awaits_name(cgroup)) return;
    ++summary.containers;
    if (!cgroup.container) summary.unnamed.push_back(&cgroup);
  });
  return summary;
}

void check_selection(const Inventory& inventory, const CgroupSummary& summary,
                     std::vector<Finding>& findings) {
  const CgroupTree& tree = inventory.context().tree;
  if (summary.selected == 0) {
    findings.push_back(
        {Finding::warning, "cgroups",
         fmt::format("the filters let none of {} cgroups through", tree.tracked()),
         "--cgroup.include and --cgroup.exclude match the whole id, as in '/kubepods.*'"});
  } else {
    findings.push_back({Finding::ok, "cgroups",
                        fmt::format("{} found, {} selected", tree.tracked(), summary.selected)});
  }
  if (const size_t skipped = tree.skipped(); skipped > 0) {
    findings.push_back({Finding::warning, "cgroups",
                        fmt::format("{} left out, for being too many or too deep", skipped),
                        "Raise --cgroup.max-tracked"});
  }
}

void check_runtimes(const Inventory& inventory, const CgroupSummary& summary,
                    std::vector<Finding>& findings) {
  const std::vector<std::string> runtimes = inventory.naming().resolver().runtimes_found();
  for (const std::string& runtime : runtimes)
    findings.push_back({Finding::ok, "runtimes", runtime});
  const RuntimeSettings& given = inventory.context().settings.runtime;
  for (const auto& [flag, path] : {std::pair{"--runtime.docker-root", given.docker_root},
                                   {"--runtime.containerd-state", given.containerd_state}}) {
    if (path.empty() || inventory.naming().resolver().sees_directory(path)) continue;
    findings.push_back({Finding::failure, "runtimes", fmt::format("{}: can't find {}", flag, path),
                        "Give the host's path, and mount it below --path.rootfs"});
  }
  if (!summary.unnamed.empty()) {
    findings.push_back(
        {Finding::warning, "runtimes",
         fmt::format("no name for {} of {} containers, such as {}", summary.unnamed.size(),
                     summary.containers, summary.unnamed[0]->id),
         "Let cgmeter read the runtime's state: run as root, and check "
         "--path.rootfs, --runtime.docker-root and --runtime.containerd-state"});
  } else if (summary.containers > 0) {
    findings.push_back({Finding::ok, "runtimes",
                        fmt::format("every container has a name ({})", summary.containers)});
  } else if (runtimes.empty()) {
    findings.push_back(
        {Finding::note, "runtimes", "no state of Docker, containerd, CRI-O or Podman found"});
  }
}

void check_faults(const Faults& faults, std::vector<Finding>& findings) {
  std::vector<std::string> counts;
  for (const auto& [reason, count] : faults.by_reason()) {
    if (count > 0) counts.push_back(fmt::format("{} ({})", fault_name(reason), count));
  }
  if (counts.empty()) return;
  findings.push_back({Finding::warning, "errors", "since the start: " + join(counts, ", "),
                      "The log has the first of each kind; --log.level=debug shows them all"});
}

}  // namespace

std::vector<Finding> check_host(const Inventory& inventory, const PerfCollector* perf) {
  std::vector<Finding> findings;
  const CgroupSummary summary = summarize_cgroups(inventory);
  try {
    check_layout(inventory, findings);
    check_selection(inventory, summary, findings);
    check_runtimes(inventory, summary, findings);
    check_perf(inventory.context(), perf, findings);
  } catch (const Failure& shortage) {  // the errors below matter all the more then
    findings.push_back(to_finding(Finding::failure, "errors", shortage.error()));
  }
  for (const std::string& note : inventory.context().settings.notes) {
    findings.push_back({Finding::note, "settings", note});
  }
  check_faults(inventory.context().faults, findings);
  return findings;
}

Finding to_finding(Finding::Level level, std::string topic, const Error& error) {
  Finding finding{level, std::move(topic), error.message, error.remedy};
  if (!finding.remedy.empty()) {
    char& first = finding.remedy.front();
    first = static_cast<char>(std::toupper(static_cast<unsigned char>(first)));
  }
  return finding;
}

}  // namespace cgmeter
