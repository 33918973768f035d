// CRI-O and Podman, which keep containers in the layout of the containers/storage library.

#include <array>

#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/podman_database.h"

namespace cgmeter {
namespace {

/// The directory of containers within a storage root, for each storage driver.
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
  FoundContainer found{*state, {{LiveFile::pid, {bundle / "pidfile"}}}};
  // A sandbox starts before its containers, so a sandbox that has no pidfile at this point will
  // never have a pause process.
  found.pod_lacks_pause = is_runtime_id(state->sandbox_id) &&
                          !search.open(containers / state->sandbox_id / "userdata/pidfile");
  return found;
}

/// Looks for the container in containers.json and volatile-containers.json. A container run with
/// `--rm` is in the volatile list, and with a transient store that list is in the run root.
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

/// Adds the container's record from the first database below `roots` that has one.
void add_podman_record(RuntimeSearch& search, const std::vector<HostPath>& roots,
                       const std::string& id, FoundContainer& found) {
  const auto add_from = [&](PodmanDatabase& database) {
    const auto record = database.get(PodmanDatabase::Record::config, id);
    if (record && record->empty()) return false;
    found.database_unreadable = !record || !apply_podman_record(*record, found.state);
    found.state.container.status_file = database.path().text;
    return true;
  };
  for (const HostPath& root : roots) {
    if (PodmanDatabase::visit_below(search, root, add_from)) return;
  }
}

/// Adds the container's health check log to the files that are polled. If the log's directory is
/// not visible to this process, a container with a health check gets Health::unknown.
void follow_podman_health(RuntimeSearch& search, const std::vector<HostPath>& run_directories,
                          const std::string& id, FoundContainer& found) {
  bool in_sight = !run_directories.empty();
  if (const HostPath own{found.state.health_log_directory, search.user}; !own.text.empty()) {
    in_sight = !search.existing({{own.text}}).empty();
    found.live_files.push_back({LiveFile::podman_health, {own / (id + "-healthcheck.log")}});
  } else {
    for (const HostPath& directory : run_directories) {
      found.live_files.push_back({LiveFile::podman_health, {directory / "healthcheck.log"}});
    }
  }
  Container::Health& health = found.state.container.health;
  if (!in_sight && health != Container::Health::unchecked) health = Container::Health::unknown;
}

std::optional<FoundContainer> read_podman_container(RuntimeSearch& search,
                                                    const HostPath& graph_root,
                                                    const std::vector<HostPath>& run_roots,
                                                    std::string_view containers,
                                                    const std::string& id) {
  std::vector<HostPath> roots{graph_root};
  roots.insert(roots.end(), run_roots.begin(), run_roots.end());
  // A transient store keeps the bundle and the database in the run root.
  const auto bundle_in = [&](const HostPath& root) {
    return root / containers / id / "userdata/config.json";
  };
  std::optional<std::string> bundle;
  const auto home = std::ranges::find_if(roots, [&](const HostPath& root) {
    return (bundle = search.read(bundle_in(root))).has_value();
  });
  if (!bundle) return std::nullopt;

  auto state = read_podman_lists(search, roots, containers, *bundle, id);
  if (!state) return search.fail_malformed(bundle_in(*home));
  if (is_runtime_id(state->layer_id)) {
    search.set_writable(state->container, graph_root / "overlay" / state->layer_id / "diff",
                        graph_root / containers / id / "userdata");
  }
  FoundContainer found{*state, {}};
  // With a transient store, root's bbolt database is /run/libpod/bolt_state.db.
  if (home != roots.begin() && search.user == 0) roots.push_back({"/run"});
  add_podman_record(search, roots, id, found);
  found.state.container.volume_store = (graph_root / "volumes").text;
  std::vector<HostPath> run_directories;
  for (const HostPath& run_root : run_roots) {
    run_directories.push_back(run_root / containers / id);
    found.live_files.push_back({LiveFile::pid, {run_directories.back() / "userdata/pidfile"}});
  }
  follow_podman_health(search, run_directories, id, found);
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
  const std::vector<HostPath> graph_roots = storage_graph_roots(search);
  const std::vector<HostPath> run_roots = storage_run_roots(search);
  for (const HostPath& root : graph_roots.empty() ? run_roots : graph_roots) {
    for (const std::string_view containers : kStorageContainerDirectories) {
      if (auto found = read_podman_container(search, root, run_roots, containers, id)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace cgmeter
