#include "daemon/findings.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/io_parse.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/tree/inventory.h"

namespace cgmeter {
namespace {

/// A controller that a collector depends on.
struct RequiredController {
  std::string_view collector;
  Controller controller;
  std::string_view name;     // on v1
  std::string_view v2_name;  // in cgroup.controllers; empty if v2 needs no controller for it
  Finding::Level level;  // failure if the collector is opt-in and useless without the controller
  bool only_on_v1 = false;
};

constexpr auto kRequiredControllers = std::to_array<RequiredController>({
    {"cpu", Controller::cpuacct, "cpuacct", "", Finding::warning},
    {"cpu", Controller::cpu, "cpu", "cpu", Finding::warning},
    {"memory", Controller::memory, "memory", "memory", Finding::warning},
    {"diskio", Controller::blkio, "blkio", "io", Finding::warning},
    {"pids", Controller::pids, "pids", "pids", Finding::note},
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
  findings.push_back(
      {Finding::ok, "cgroups", fmt::format("{} layout at {}", mounts.layout(), mounts.place())});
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
  if (mounts.of(Controller::unified) == nullptr ||
      !read_line(join_path(settings.paths.procfs, "pressure/cpu"))) {
    findings.push_back({Finding::note, "cgroups",
                        "the kernel doesn't tell how long cgroups wait for CPU, memory and I/O",
                        "Boot with psi=1, and with cgroup v2 mounted"});
  }
}

struct CgroupSummary {
  size_t selected = 0;
  size_t containers = 0;
  std::vector<const Cgroup*> unnamed;
  std::vector<const Cgroup*> of_unknown_health;
  std::vector<const Cgroup*> with_hidden_layer;
  std::set<std::string> unexported_labels;  // by key
};

CgroupSummary summarize_cgroups(const Inventory& inventory) {
  CgroupSummary summary;
  for_each_cgroup(inventory.context().tree.root(), [&](const Cgroup& cgroup) {
    if (!cgroup.selected) return;
    ++summary.selected;
    if (cgroup.role.kind != CgroupRole::container || inventory.naming().awaits_name(cgroup)) return;
    ++summary.containers;
    if (!cgroup.container) {
      summary.unnamed.push_back(&cgroup);
      return;
    }
    if (cgroup.container->health == Container::Health::unknown)
      summary.of_unknown_health.push_back(&cgroup);
    if (!cgroup.container->hidden_layer.empty()) summary.with_hidden_layer.push_back(&cgroup);
    for (const Label& label : cgroup.container->unexported_labels.pairs())
      summary.unexported_labels.emplace(label.name);
  });
  return summary;
}

/// Returns an error if the filters select no cgroup, or only the root, which is selected by
/// default.
std::optional<Error> why_nothing_is_selected(const Inventory& inventory, size_t selected) {
  const CgroupTree& tree = inventory.context().tree;
  const Selection& filters = inventory.context().settings.selection;
  const bool only_root = selected == 1 && tree.root().selected && tree.tracked() > 1;
  // Don't warn about a host that has no containers yet, or about a filter that asks only for "/".
  const bool has_patterns = !filters.prefixes.empty() || !filters.exclude.empty() ||
                            (!filters.include.empty() && filters.include != "/");
  if (!has_patterns || (selected > 0 && !only_root)) return std::nullopt;
  return Error{0,
               fmt::format("the filters let none of {} cgroups through{}", tree.tracked(),
                           only_root ? " but /" : ""),
               filters.prefixes.empty()
                   ? "--cgroup.include and --cgroup.exclude match the whole id, as in '/kubepods.*'"
                   : "each of --cgroup.prefixes is the start of an id, such as /system.slice"};
}

void check_selection(const Inventory& inventory, const CgroupSummary& summary,
                     std::vector<Finding>& findings) {
  const CgroupTree& tree = inventory.context().tree;
  if (const auto error = why_nothing_is_selected(inventory, summary.selected)) {
    findings.push_back(to_finding(Finding::warning, "cgroups", *error));
  } else {
    findings.push_back({Finding::ok, "cgroups",
                        fmt::format("{} found, {} selected", tree.tracked(), summary.selected)});
  }
  if (const size_t skipped = tree.skipped(); skipped > 0) {
    findings.push_back(
        not_for_log({Finding::warning, "cgroups",
                     fmt::format("leaving out cgroups: {} are too many or too deep", skipped),
                     "Raise --cgroup.max-tracked"}));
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
    const Error error =
        missing_names(fmt::format("{} of {} containers, such as {}", summary.unnamed.size(),
                                  summary.containers, summary.unnamed[0]->id),
                      inventory.context().settings.paths);
    findings.push_back(not_for_log(to_finding(Finding::warning, "runtimes", error)));
  } else if (summary.containers > 0) {
    findings.push_back({Finding::ok, "runtimes",
                        fmt::format("every container has a name ({})", summary.containers)});
  } else if (runtimes.empty()) {
    findings.push_back(
        {Finding::note, "runtimes", "no state of Docker, containerd, CRI-O or Podman found"});
  }
}

void check_layers(const Inventory& inventory, const CgroupSummary& summary,
                  std::vector<Finding>& findings) {
  const Settings& settings = inventory.context().settings;
  if (summary.with_hidden_layer.empty() || !settings.exports("filesystem")) return;
  const Cgroup& first = *summary.with_hidden_layer.front();
  // The layer is ROOT/PLUGIN/snapshots/N/fs for containerd, and ROOT/DRIVER/ID/diff for the others.
  std::string_view root = first.container->hidden_layer;
  for (int levels = root.ends_with("/fs") ? 4 : 3; levels > 0; --levels) root = parent_cgroup(root);
  // For a pod this is only a note: the kubelet doesn't export this series either, and the Helm
  // chart mounts the layers' directory only on request.
  findings.push_back(
      {belongs_to_pod(first) ? Finding::note : Finding::warning, "runtimes",
       fmt::format(
           "containers have no container_fs_usage_bytes: their layers in {} are out of sight",
           root),
       fmt::format("Mount {} at {}", root, join_path(settings.paths.rootfs, root))});
}

void check_labels(const CgroupSummary& summary, std::vector<Finding>& findings) {
  const std::set<std::string>& keys = summary.unexported_labels;
  if (keys.empty()) return;
  findings.push_back(not_for_log({Finding::note, kLabelsTopic,
                                  "not exported: " + join({keys.begin(), keys.end()}, ", "),
                                  "List those that your queries need in --runtime.labels"}));
}

void check_health(const Inventory& inventory, const CgroupSummary& summary,
                  std::vector<Finding>& findings) {
  const auto first_of = [&](bool is_docker) {
    const auto found = std::ranges::find(summary.of_unknown_health, is_docker,
                                         [](auto* cgroup) { return cgroup->container->is_docker; });
    return found == summary.of_unknown_health.end() ? nullptr : (*found)->identity.get();
  };
  const Identity* in_docker = first_of(true);
  if (in_docker != nullptr && inventory.context().settings.runtime.docker_socket.empty()) {
    findings.push_back({Finding::warning, "health",
                        fmt::format("no container_health_state for {} and others with a check: "
                                    "since version 25, Docker doesn't write the results to disk",
                                    in_docker->workload),
                        "Let cgmeter ask Docker, with --runtime.docker-socket=/run/docker.sock"});
  }
  if (const auto failure = inventory.naming().resolver().docker_socket_failure()) {
    findings.push_back(not_for_log(to_finding(Finding::warning, kDockerTopic, *failure)));
  }
  if (const Identity* in_podman = first_of(false)) {
    findings.push_back(
        {Finding::warning, "health",
         fmt::format("no container_health_state for {}: its log of checks is out of sight",
                     in_podman->workload),
         "Mount /run/containers, or its --health-log-destination, below --path.rootfs"});
  }
}

/// Without BFQ or CFQ only the throttler counts block I/O, and recent kernels start a disk's
/// throttler only when the first limit is set on that disk.
void check_block_io_v1(const Inventory& inventory, std::vector<Finding>& findings) {
  const CollectorContext& context = inventory.context();
  const Hierarchy* blkio = context.files.mounts().of(Controller::blkio);
  if (blkio == nullptr || blkio->v2 || !context.settings.collects("diskio")) return;
  for (const char* file : {"blkio.bfq.io_serviced_recursive", "blkio.io_serviced_recursive",
                           "blkio.throttle.io_serviced_recursive", "blkio.throttle.io_serviced"}) {
    const std::string text = read_file(join_path(blkio->path, file)).or_absent().value_or("");
    std::vector<DeviceValues> devices;
    parse_blkio(text, std::array<std::string_view, 1>{"Total"}, devices);
    if (std::ranges::any_of(devices, [](const DeviceValues& each) { return each.values[0] > 0U; }))
      return;
  }
  findings.push_back(
      {Finding::warning, "cgroups",
       "the kernel has counted no block I/O for any cgroup, so containers lack those series",
       "Use cgroup v2 or the BFQ scheduler, or start the count for each disk: echo "
       "MAJOR:MINOR 0 >" +
           blkio->path + "/blkio.throttle.read_bps_device"});
}

}  // namespace

std::vector<Finding> check_host(const Inventory& inventory,
                                const std::function<void(std::vector<Finding>&)>& of_subsystems) {
  std::vector<Finding> findings;
  const CgroupSummary summary = summarize_cgroups(inventory);
  try {
    check_layout(inventory, findings);
    check_block_io_v1(inventory, findings);
    check_selection(inventory, summary, findings);
    check_runtimes(inventory, summary, findings);
    check_layers(inventory, summary, findings);
    check_labels(summary, findings);
    check_health(inventory, summary, findings);
    of_subsystems(findings);
  } catch (const Failure& shortage) {  // the findings so far may explain the shortage
    findings.push_back(to_finding(Finding::failure, "errors", shortage.error()));
  }
  for (const std::string& note : inventory.context().settings.notes) {
    findings.push_back({Finding::note, "settings", note});
  }
  for (const Error& warning : inventory.context().settings.warnings) {
    findings.push_back(to_finding(Finding::warning, "settings", warning));
  }
  return findings;
}

void check_errors(const std::map<std::string, uint64_t>& by_reason,
                  std::vector<Finding>& findings) {
  std::vector<std::string> counts;
  for (const auto& [reason, count] : by_reason) {
    if (count > 0) counts.push_back(fmt::format("{} ({})", reason, count));
  }
  if (counts.empty()) return;
  findings.push_back(
      not_for_log({Finding::warning, "errors", "since the start: " + join(counts, ", "),
                   "Search the log for reason=NAME; --log.level=debug shows the repeats too"}));
}

}  // namespace cgmeter
