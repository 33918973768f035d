#include "collectors/runtime/runtimes.h"

namespace cgmeter {
namespace {

constexpr std::string_view kContainerdTasks = "io.containerd.runtime.v2.task";
constexpr std::string_view kContainerdDatabase = "io.containerd.metadata.v1.bolt/meta.db";

/// Adds the image and the labels from containerd's metadata database, because the bundle lacks most
/// labels. Does nothing if there is no database.
void add_containerd_record(RuntimeSearch& search, const HostPath& bundle, const std::string& ns,
                           const std::string& id, FoundContainer& found) {
  // "work" is a symlink to ROOT/io.containerd.runtime.v2.task/NAMESPACE/ID.
  HostPath path = bundle / "work/../../.." / kContainerdDatabase;
  auto database = search.open(path);
  if (!database) {
    path = HostPath{"/var/lib/containerd"} / kContainerdDatabase;
    database = search.open(path);
  }
  if (!database) return;
  auto record = read_bolt_file(*database, {"v1", ns, "containers", id});
  auto labels = read_bolt_file(*database, {"v1", ns, "containers", id, "labels"});
  if (!record || !labels) {
    search.fail_unreadable(*database, path);
    found.database_unreadable = true;
    return;
  }
  // The bundle has the image name from the pod's spec, but the kubelet shows the name from the
  // database, so prefer the database's.
  if (const std::string& image = (*record)["image"]; !image.empty()) {
    found.state.container.image = image;
  }
  found.state.labels.merge(*labels);
}

std::optional<FoundContainer> read_containerd_task(RuntimeSearch& search, const HostPath& tasks,
                                                   const std::string& ns, const std::string& id) {
  const HostPath bundle = tasks / ns / id;
  const auto config = search.open(bundle / "config.json");
  const auto text = config ? search.value_of(config->read_all()) : std::nullopt;
  if (!config || !text) return std::nullopt;
  auto state = parse_containerd_bundle(*text, id);
  if (!state) return search.fail_malformed(bundle / "config.json");
  state->container.created = config->version.modified;
  FoundContainer found{std::move(*state), {{LiveFile::pid, {bundle / "init.pid"}}}};
  found.has_snapshot = true;
  add_containerd_record(search, bundle, ns, id, found);
  return found;
}

}  // namespace

std::vector<HostPath> containerd_task_directories(RuntimeSearch& search) {
  if (search.user != 0) return {};  // a rootless containerd has a /run of its own
  const auto tasks = [](const std::string& state) {
    return state.empty() ? HostPath{} : HostPath{state} / kContainerdTasks;
  };
  const std::string configured = search.read_toml_string({"/etc/containerd/config.toml"}, "state");
  return search.existing(
      {tasks(search.settings.containerd_state), tasks(configured), tasks("/run/containerd"),
       tasks("/run/k3s/containerd"), tasks("/run/k0s/containerd"),
       tasks("/var/snap/microk8s/common/run/containerd"), tasks("/run/docker/containerd/daemon")});
}

std::optional<FoundContainer> find_in_containerd(RuntimeSearch& search, const std::string& id) {
  for (const HostPath& tasks : containerd_task_directories(search)) {
    for (const std::string& ns : search.subdirectories(tasks)) {
      if (ns.starts_with("moby")) continue;  // Docker's containers, whose names only Docker knows
      if (auto found = read_containerd_task(search, tasks, ns, id)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace cgmeter
