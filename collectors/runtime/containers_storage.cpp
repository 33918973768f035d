// CRI-O and Podman, which keep containers in the layout of the containers/storage library.

#include <array>

#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/runtimes.h"

namespace cgmeter {
namespace {

/// One for each storage driver.
constexpr auto kStorageContainerDirectories = std::to_array<std::string_view>(
    {"overlay-containers", "btrfs-containers", "zfs-containers", "vfs-containers"});

HostPath configured_storage(RuntimeSearch& search, std::string_view key) {
  const HostPath config = search.user != 0 ? search.in_home(".config/containers/storage.conf")
                                           : HostPath{"/etc/containers/storage.conf"};
  return {search.read_toml_string(config, key), search.user};
}

std::optional<FoundContainer> read_crio_container(RuntimeSearch& search, const HostPath& containers,
                                                  const std::string& id) {
  const HostPath bundle = containers / id / "userdata";
  const auto text = search.read(bundle / "config.json");
  if (!text) return std::nullopt;
  auto state = parse_crio_bundle(*text);
  if (!state) return search.fail_malformed(bundle / "config.json");
  search.set_writable(state->container, {state->layer_directory, search.user},
                      {state->log_directory, search.user});
  FoundContainer found{*state, {{LiveFile::pid, bundle / "pidfile"}}};
  // A sandbox starts before its containers, so by now it has a process or never will.
  found.pod_lacks_pause = is_runtime_id(state->sandbox_id) &&
                          !search.open(containers / state->sandbox_id / "userdata/pidfile");
  return found;
}

/// Searches the container lists. A container run with `--rm` is in the volatile list, and with a
/// transient store that list is in the run root.
std::optional<PodmanState> read_podman_lists(RuntimeSearch& search,
                                             const std::vector<HostPath>& roots,
                                             std::string_view containers, std::string_view bundle,
                                             const std::string& id) {
  for (const HostPath& root : roots) {
    for (const char* name : {"containers.json", "volatile-containers.json"}) {
      const auto list = search.read(root / containers / name);
      if (!list) continue;
      if (auto state = parse_podman_files(bundle, *list, id)) return state;
    }
  }
  return std::nullopt;
}

std::optional<FoundContainer> read_podman_container(RuntimeSearch& search,
                                                    const HostPath& graph_root,
                                                    std::string_view containers,
                                                    const std::string& id) {
  const HostPath userdata = graph_root / containers / id / "userdata";
  const auto bundle = search.read(userdata / "config.json");
  if (!bundle) return std::nullopt;
  std::vector<HostPath> roots{graph_root};
  std::vector<LiveFile> live_files;
  for (const HostPath& run_root : storage_run_roots(search)) {
    roots.push_back(run_root);
    live_files.push_back({LiveFile::pid, run_root / containers / id / "userdata/pidfile"});
    live_files.push_back({LiveFile::podman_health, run_root / containers / id / "healthcheck.log"});
  }

  auto state = read_podman_lists(search, roots, containers, *bundle, id);
  if (!state) return search.fail_malformed(userdata / "config.json");
  if (is_runtime_id(state->layer_id)) {
    search.set_writable(state->container, graph_root / "overlay" / state->layer_id / "diff",
                        userdata);
  }
  FoundContainer found{*state, std::move(live_files)};
  const auto record = read_podman_record(search, roots, id);
  found.database_unreadable =
      !record || (!record->empty() && !apply_podman_record(*record, found.state));
  return found;
}

}  // namespace

std::vector<HostPath> storage_graph_roots(RuntimeSearch& search) {
  return search.existing({configured_storage(search, "storage.graphroot"),
                          search.user != 0 ? search.in_home(".local/share/containers/storage")
                                           : HostPath{"/var/lib/containers/storage"}});
}

std::vector<HostPath> storage_run_roots(RuntimeSearch& search) {
  const std::string usual = search.user != 0
                                ? "/run/user/" + std::to_string(search.user) + "/containers"
                                : "/run/containers/storage";
  return search.existing({configured_storage(search, "storage.runroot"), {usual, search.user}});
}

std::optional<FoundContainer> find_in_crio(RuntimeSearch& search, const std::string& id) {
  for (const HostPath& root : storage_run_roots(search)) {
    for (const std::string_view containers : kStorageContainerDirectories) {
      if (auto found = read_crio_container(search, root / containers, id)) return found;
    }
  }
  return std::nullopt;
}

std::optional<FoundContainer> find_in_podman(RuntimeSearch& search, const std::string& id) {
  for (const HostPath& root : storage_graph_roots(search)) {
    for (const std::string_view containers : kStorageContainerDirectories) {
      if (auto found = read_podman_container(search, root, containers, id)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace cgmeter
