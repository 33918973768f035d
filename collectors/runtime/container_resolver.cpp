#include "collectors/runtime/container_resolver.h"

#include <map>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/mount_parse.h"
#include "collectors/kernel/selinux.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/docker_socket.h"
#include "collectors/runtime/export.h"
#include "collectors/runtime/runtimes.h"

namespace cgmeter {
namespace {

/// How long a state file may stay half written before a fault is reported. This is shorter than
/// kStartingTime, for which a new container's series are withheld until the name is known.
constexpr auto kStateWritingTime = std::chrono::seconds(3);

struct ContainerEntry {
  std::shared_ptr<Tenant> tenant;
  Clock::time_point first_seen = Clock::now();
  std::shared_ptr<const Container> container;
  std::vector<LiveFile> live_files;
  bool pod_lacks_pause = false;
  std::string pod_directory;  ///< on the host
  /// The log directory; set until find_snapshot() has looked for the container's writable layer.
  std::optional<HostPath> snapshot_logs;
  Container::Health health_on_disk = Container::Health::unchecked;  ///< for Docker
  std::optional<Clock::time_point> malformed_since;
  size_t label_bytes = 0;  ///< label_bytes_of() the container; 0 until its state is first read
  bool fault_reported = false;

  void publish(Container next) {
    if (container && *container == next) return;
    unpublish();
    tenant->add_labels(next);
    container = std::make_shared<const Container>(std::move(next));
  }
  void unpublish() {
    if (container) tenant->remove_labels(*container);
    container.reset();
  }
};

/// Whether `path` ends in /snapshots/NUMBER/fs, as the layers of containerd's snapshotters do.
bool is_snapshot(std::string_view path) {
  const std::string_view snapshot = parent_cgroup(path);
  return last_component(path) == "fs" && parse_unsigned(last_component(snapshot)) &&
         last_component(parent_cgroup(snapshot)) == "snapshots";
}

std::optional<FoundContainer> find_in_runtimes(RuntimeSearch& search, RuntimeHint hint,
                                               const std::string& id) {
  std::optional<FoundContainer> found;
  const auto look = [&](bool is_likely, std::string_view runtime, auto find) {
    if (found || (!is_likely && hint != RuntimeHint::any)) return;
    found = find(search, id);
    if (found) found->state.container.runtime = runtime;
  };
  const bool either = hint == RuntimeHint::docker_or_containerd;
  look(either || hint == RuntimeHint::containerd, "containerd", find_in_containerd);
  look(either || hint == RuntimeHint::docker, "docker", find_in_docker);
  look(hint == RuntimeHint::crio, "crio", find_in_crio);
  look(hint == RuntimeHint::podman, "podman", find_in_podman);
  if (found && found->state.container.is_docker) found->state.container.runtime = "docker";
  return found;
}

}  // namespace

struct ContainerResolver::State {
  Paths paths;
  RuntimeSettings settings;
  Faults& faults;
  HostFiles files;
  std::map<std::string, ContainerEntry, std::less<>> entries;  ///< by cgroup path
  Tenants tenants;
  std::unique_ptr<DockerHealthPoller> docker;  ///< null without --runtime.docker-socket

  void update_container(std::string_view path, const std::string& id, ContainerEntry& entry) {
    if (entry.container && delegated_user(path) == 0) return refresh(path, id, entry);
    run_within_limits(entry, [&] {
      if (!entry.container) identify(path, id, entry);
      if (entry.container) refresh(path, id, entry);
    });
  }

  /// Does nothing if the entry's tenant has reached its CPU or label limit.
  template <typename Search>
  void run_within_limits(ContainerEntry& entry, Search&& search) {
    Tenant& tenant = *entry.tenant;
    const Clock::time_point now = Clock::now();
    // A starting container outside any delegated subtree is exempt from the limits.
    if (!tenant.is_delegated() && now - entry.first_seen < kStartingTime) return search();
    if (!entry.container && !has_room_for_labels(entry)) return;
    if (tenant.lookups().is_exhausted(now)) return;
    const CpuMeter meter(&tenant.lookups());
    search();
  }

  bool has_room_for_labels(ContainerEntry& entry) {
    if (entry.tenant->has_room_for(entry.label_bytes)) return true;
    report_once(entry, {E2BIG,
                        "one tenant's containers have too many labels; its further ones get no "
                        "names"});
    return false;
  }

  void report_once(ContainerEntry& entry, const Error& error) {
    if (std::exchange(entry.fault_reported, true)) return;
    faults.count(Fault::runtime_state, with_selinux_remedy(error, paths));
  }

  /// Reads a container's fixed properties. They are read only once, so that the container's labels
  /// can't flap.
  void identify(std::string_view path, const std::string& id, ContainerEntry& entry) {
    RuntimeSearch search{files, settings, delegated_user(path)};
    auto found = find_in_runtimes(search, runtime_hint(path), id);
    const bool transient = search.failure && is_transient(*search.failure);  // may be incomplete
    if (!found || found->database_unreadable || transient) {
      const bool being_written = search.failure && report_failure(entry, *search.failure);
      if (!found || being_written || transient) return;
    }
    found->state.container.pid = 0;  // until refresh() has verified the PID
    Container exported = export_in_cgroup(path, found->state);
    entry.label_bytes = label_bytes_of(exported);
    if (!has_room_for_labels(entry)) return;
    entry.live_files = std::move(found->live_files);
    entry.pod_lacks_pause = found->pod_lacks_pause;
    entry.pod_directory = found->state.pod_directory;
    entry.health_on_disk = found->state.container.health;
    if (found->has_snapshot) entry.snapshot_logs = found->logs;
    entry.publish(std::move(exported));
  }

  /// Reports the failure, at most once per cgroup. If a malformed file may still be being written,
  /// reports nothing and returns true.
  bool report_failure(ContainerEntry& entry, const Error& failure) {
    if (failure.code == EBADMSG) {
      if (!entry.malformed_since) entry.malformed_since = Clock::now();
      if (Clock::now() - *entry.malformed_since < kStateWritingTime) return true;
    }
    report_once(entry, failure);
    return false;
  }

  /// Applies the live files that have changed. Ignores a missing or half-written file.
  void refresh(std::string_view path, const std::string& id, ContainerEntry& entry) {
    for (LiveFile& live : entry.live_files) {
      const auto file = files.open_if_changed(live.file).value_or(std::nullopt);
      if (!file) continue;
      auto next = apply(live.kind, *file, path, *entry.container);
      if (!next) continue;
      const size_t held = label_bytes_of(*entry.container);
      const size_t needed = label_bytes_of(*next);
      if (needed > held && !entry.tenant->has_room_for(needed - held)) {
        next->labels = entry.container->labels;
        next->keys = entry.container->keys;
        next->unexported_labels = entry.container->unexported_labels;
      }
      if (next->pid != entry.container->pid && !pid_belongs_to(next->pid, id)) {
        next->pid = 0;
        next->started.reset();
      }
      entry.health_on_disk = next->health;
      entry.publish(std::move(*next));
      live.file.mark_read(file->version);
    }
    if (entry.snapshot_logs && entry.container->pid != 0) find_snapshot(path, entry);
    if (entry.health_on_disk != Container::Health::unchecked) update_health(id, entry);
  }

  void find_snapshot(std::string_view path, ContainerEntry& entry) {
    const auto mounts =
        read_file(paths.procfs + '/' + std::to_string(entry.container->pid) + "/mountinfo");
    if (!mounts && is_transient(mounts.error())) return;
    const std::string layer = mounts ? parse_root_upper_directory(*mounts) : "";
    RuntimeSearch search{files, settings, delegated_user(path)};
    Container next = *entry.container;
    if (!layer.empty()) {
      search.set_writable(next, {layer, search.user}, entry.snapshot_logs.value_or(HostPath{}));
    }
    if (search.failure && is_transient(*search.failure)) return;
    // A container can mount a root of its own, so is_snapshot() checks the path after its symlinks
    // have been resolved.
    if (!next.writable_directories.empty() && !is_snapshot(next.writable_directories.front())) {
      next.writable_directories = entry.container->writable_directories;
    }
    if (!is_snapshot(next.hidden_layer)) next.hidden_layer = entry.container->hidden_layer;
    entry.snapshot_logs.reset();
    entry.publish(std::move(next));
  }

  void update_health(const std::string& id, ContainerEntry& entry) const {
    const Container& known = *entry.container;
    const bool overdue =
        known.health_overdue && *known.health_overdue < std::chrono::system_clock::now();
    Container::Health health = overdue ? Container::Health::unknown : entry.health_on_disk;
    if (docker && known.is_docker) health = docker->health_of(id).value_or(health);
    if (health == known.health) return;
    Container next = known;
    next.health = health;
    entry.publish(std::move(next));
  }

  std::optional<Container> apply(LiveFile::Kind kind, const HostFile& file, std::string_view path,
                                 Container container) {
    const std::string text = file.read_all().value_or("");
    if (kind == LiveFile::docker_config) return apply_docker_config(text, path, container);
    if (kind == LiveFile::pid) {
      container.pid = parse_pid(text);
      container.started = file.version.modified;
      return container.pid != 0 ? std::optional(std::move(container)) : std::nullopt;
    }
    const auto health = parse_podman_health(text);
    if (!health) return std::nullopt;
    if (*health != Container::Health::unchecked) container.health = *health;
    return container;
  }

  std::optional<Container> apply_docker_config(std::string_view text, std::string_view path,
                                               const Container& before) const {
    auto state = parse_docker_config(text);
    if (!state) return std::nullopt;
    state->container.reports_network = before.reports_network;
    state->container.cpu_shares = before.cpu_shares;
    state->container.runtime = before.runtime;
    state->container.writable_directories = before.writable_directories;
    state->container.hidden_layer = before.hidden_layer;
    state->container.status_file = before.status_file;
    state->container.has_default_parent = before.has_default_parent;
    state->container.volume_store = before.volume_store;
    return export_in_cgroup(path, *state);
  }

  /// Any Docker image can carry the kubelet's labels, so those labels are trusted only inside a
  /// pod's cgroup. An ordinary user can forge both the labels and the cgroup path, so a container
  /// in a user's delegated subtree never gets pod names.
  Container export_in_cgroup(std::string_view path, ContainerState& state) const {
    Container& names = state.container;
    const bool in_pod = classify_cgroup(parent_cgroup(path)).kind == CgroupRole::pod;
    if (in_pod && names.pod.empty()) state.fill_kubernetes_names();
    if (delegated_user(path) != 0) names.container = names.pod = names.pod_namespace = "";
    return export_container(state, settings);
  }

  /// False for a PID that is stale, forged, or from another PID namespace.
  bool pid_belongs_to(int pid, const std::string& id) const {
    const auto cgroups = read_file(paths.procfs + '/' + std::to_string(pid) + "/cgroup");
    return !cgroups || cgroups->find(id) != std::string::npos;  // accept the PID if unreadable
  }

  /// Sets the pod's kubelet directory and log directory, but only if this process can see both.
  void find_pod_directories(const std::string& uid, const std::string& from_mounts,
                            Container& pod) {
    const auto own =
        files.directory({from_mounts.empty() ? "/var/lib/kubelet/pods/" + uid : from_mounts});
    const auto logs =
        files.directory({"/var/log/pods/" + pod.pod_namespace + '_' + pod.pod + '_' + uid});
    if (!own || !logs) return;
    pod.pod_directory = *own;
    pod.pod_log_directory = *logs;
  }

  /// A pod takes its names from a container in it. Where CRI-O has dropped the pause container,
  /// the pod also reports the network, through the process of one of its containers.
  void update_pod(std::string_view path, const std::string& uid, ContainerEntry& entry) {
    Container pod = entry.container ? *entry.container : Container{};
    pod.pid = 0;
    const std::string inside = std::string(path) + '/';
    for (auto member = entries.lower_bound(inside);
         member != entries.end() && member->first.starts_with(inside); ++member) {
      const Container* container = member->second.container.get();
      if (container == nullptr || parent_cgroup(member->first) != path) continue;
      if (pod.pod.empty()) {
        pod.pod = container->pod;
        pod.pod_namespace = container->pod_namespace;
      }
      if (pod.pod_directory.empty() && !container->writable_directories.empty() &&
          container->is_application()) {
        find_pod_directories(uid, member->second.pod_directory, pod);
      }
      if (member->second.pod_lacks_pause && pod.pid == 0) pod.pid = container->pid;
    }
    pod.reports_network = pod.pid != 0;
    if (!pod.pod.empty()) return entry.publish(std::move(pod));
    if (delegated_user(path) != 0) return;
    run_within_limits(entry, [&] {
      RuntimeSearch search{files, settings};
      if (auto names = find_pod_in_logs(search, uid)) entry.publish(std::move(*names));
    });
  }
};

ContainerResolver::ContainerResolver(const Paths& paths, const RuntimeSettings& settings,
                                     MountTable& mounts, EventLoop& loop, Faults& faults,
                                     Tenants tenants)
    : state_(new State{
          paths, settings, faults, HostFiles(paths.rootfs, mounts), {}, std::move(tenants)}) {
  if (settings.docker_socket.empty()) return;
  state_->docker =
      std::make_unique<DockerHealthPoller>(paths.rootfs, settings.docker_socket, loop, faults);
}

ContainerResolver::~ContainerResolver() = default;

std::shared_ptr<const Container> ContainerResolver::find(std::string_view path,
                                                         const CgroupRole& role) {
  if (role.kind == CgroupRole::plain) return nullptr;
  auto found = state_->entries.find(path);
  if (found == state_->entries.end()) {
    found = state_->entries.emplace(path, ContainerEntry{state_->tenants.of(path)}).first;
  }
  ContainerEntry& entry = found->second;
  if (role.kind == CgroupRole::pod) {
    state_->update_pod(path, role.id, entry);
  } else {
    state_->update_container(path, role.id, entry);
  }
  return entry.container;
}

void ContainerResolver::forget(std::string_view path) {
  const auto found = state_->entries.find(path);
  if (found == state_->entries.end()) return;
  if (state_->docker) state_->docker->forget(classify_cgroup(path).id);
  found->second.unpublish();
  state_->entries.erase(found);
}

std::vector<std::string> ContainerResolver::runtimes_found() const {
  RuntimeSearch search{state_->files, state_->settings};
  std::vector<std::string> found;
  const auto add = [&](const std::string& runtime, const std::vector<HostPath>& directories) {
    for (const HostPath& directory : directories) {
      found.push_back(runtime + " (" + directory.text + ")");
    }
  };
  add("Docker", docker_roots(search));
  add("containerd", containerd_task_directories(search));
  const std::vector<HostPath> graph_roots = storage_graph_roots(search);
  add("CRI-O or Podman", graph_roots.empty() ? storage_run_roots(search) : graph_roots);
  return found;
}

std::optional<Error> ContainerResolver::docker_socket_failure() const {
  return state_->docker ? state_->docker->failure() : std::nullopt;
}

bool ContainerResolver::sees_directory(const std::string& path) const {
  return !RuntimeSearch{state_->files, state_->settings}.existing({{path}}).empty();
}

}  // namespace cgmeter
