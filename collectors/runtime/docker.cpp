#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/runtimes.h"

namespace cgmeter {
namespace {

/// The container's writable layer, from Docker's layerdb. Empty unless the storage driver is
/// overlay2 or fuse-overlayfs. Docker's containerd snapshotter keeps no such record.
HostPath docker_layer(RuntimeSearch& search, const HostPath& root, const std::string& driver,
                      const std::string& id) {
  if (driver != "overlay2" && driver != "fuse-overlayfs") return {};
  const std::string layer =
      search.read(root / "image" / driver / "layerdb/mounts" / id / "mount-id").value_or("");
  return is_runtime_id(trim(layer)) ? root / driver / trim(layer) / "diff" : HostPath{};
}

std::optional<FoundContainer> read_docker_container(RuntimeSearch& search, const HostPath& root,
                                                    const std::string& id) {
  const HostPath directory = root / "containers" / id;
  const HostPath config = directory / "config.v2.json";
  const auto text = search.read(config);
  if (!text) return std::nullopt;
  auto state = parse_docker_config(*text);
  if (!state) return search.fail_malformed(config);
  const HostPath host_config = directory / "hostconfig.json";
  if (!apply_docker_host_config(search.read(host_config).value_or("{}"), id, *state))
    return search.fail_malformed(host_config);
  search.set_writable(state->container, docker_layer(search, root, state->storage_driver, id),
                      directory);
  state->container.status_file = config.text;
  state->container.volume_store = (root / "volumes").text;
  FoundContainer found{*state, {{LiveFile::docker_config, {config}}}};
  found.has_snapshot = state->container.writable_directories.empty();
  found.logs = directory;
  return found;
}

/// Derives the data-root from the container's OCI bundle. This finds a data-root that is set only
/// on dockerd's command line.
HostPath docker_root_from_bundle(RuntimeSearch& search, const std::string& id) {
  for (const HostPath& tasks : containerd_task_directories(search)) {
    for (const std::string& ns : search.subdirectories(tasks)) {
      if (!ns.starts_with("moby")) continue;
      if (const auto bundle = search.read(tasks / ns / id / "config.json")) {
        return {parse_docker_bundle_root(*bundle, id)};
      }
    }
  }
  return {};
}

}  // namespace

std::vector<HostPath> docker_roots(RuntimeSearch& search) {
  const auto configured = [&](const HostPath& daemon_json) {
    return HostPath{parse_docker_data_root(search.read_config(daemon_json)), search.user};
  };
  if (search.user != 0) {
    return search.existing({configured(search.in_home(".config/docker/daemon.json")),
                            search.in_home(".local/share/docker")});
  }
  return search.existing({{search.settings.docker_root},
                          configured({"/etc/docker/daemon.json"}),
                          {"/var/lib/docker"},
                          {"/var/snap/docker/common/var-lib-docker"}});
}

std::vector<HostPath> docker_stores(RuntimeSearch& search) {
  std::vector<HostPath> stores;
  for (const HostPath& root : docker_roots(search)) {
    stores.push_back(root);
    if (search.user != 0) continue;
    for (const std::string& name : search.subdirectories(root)) {
      const auto [uid, gid] = split_once(name, '.');
      if (parse_unsigned(uid) && parse_unsigned(gid)) stores.push_back(root / name);
    }
  }
  return stores;
}

std::optional<FoundContainer> find_in_docker(RuntimeSearch& search, const std::string& id) {
  for (const HostPath& store : docker_stores(search)) {
    if (auto found = read_docker_container(search, store, id)) return found;
  }
  const HostPath root = docker_root_from_bundle(search, id);
  return root.text.empty() ? std::nullopt : read_docker_container(search, root, id);
}

}  // namespace cgmeter
