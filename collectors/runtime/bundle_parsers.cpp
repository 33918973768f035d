// containerd, CRI-O and Podman each describe a container in the config.json of its OCI bundle.

#include <algorithm>

#include "base/text.h"
#include "collectors/runtime/state_parsers.h"

namespace cgmeter {
namespace {

/// Whether the container joins the network namespace of another process, by a path in /proc. A
/// namespace that was created for the container has no path, or a path in /run/netns.
bool joins_a_process_network(const JsonView& spec) {
  return std::ranges::any_of(spec["linux"]["namespaces"].elements(), [](const JsonView& entry) {
    return entry["type"].text() == "network" && entry["path"].text().starts_with("/proc/");
  });
}

uint64_t cpu_shares_in(const JsonView& spec) {
  return spec["linux"]["resources"]["cpu"]["shares"].number();
}

/// The upper directory of the overlay that containers/storage has mounted at `mount_point`.
std::string upper_directory(const std::string& mount_point) {
  if (!mount_point.ends_with("/merged")) return {};
  return mount_point.substr(0, mount_point.rfind('/')) + "/diff";
}

/// The kubelet's directory for the pod with this `uid`, or empty. Found from the mounts: the
/// kubelet bind-mounts the pod's hosts file and each container's termination log from that
/// directory.
std::string kubelet_pod_directory(const JsonView& spec, const std::string& uid) {
  const std::string own = "/pods/" + uid;
  for (const JsonView& mount : spec["mounts"].elements()) {
    const std::string source = mount["source"].text();
    for (const char* below : {"/etc-hosts", "/containers/"}) {
      const size_t at = source.find(own + below);
      if (at != std::string::npos) return source.substr(0, at + own.size());
    }
  }
  return {};
}

}  // namespace

std::optional<ContainerState> parse_containerd_bundle(std::string_view json, std::string_view id) {
  const JsonView spec = JsonView::parse(json);
  if (!spec.is_object()) return std::nullopt;
  const JsonView annotations = spec["annotations"];
  const auto cri = [&](const char* key) {
    return annotations[std::string("io.kubernetes.cri.") + key].text();
  };
  const std::string kind = cri("container-type");

  ContainerState state;
  state.labels = {{"io.cri-containerd.kind", kind},
                  {"io.kubernetes.container.name", cri("container-name")},
                  {"io.kubernetes.pod.name", cri("sandbox-name")},
                  {"io.kubernetes.pod.namespace", cri("sandbox-namespace")},
                  {"io.kubernetes.pod.uid", cri("sandbox-uid")},
                  {"nerdctl/name", annotations["nerdctl/name"].text()}};
  std::erase_if(state.labels, [](const auto& label) { return label.second.empty(); });
  state.fill_kubernetes_names();
  state.environment = spec["process"]["env"].texts();
  state.pod_directory = kubelet_pod_directory(spec, cri("sandbox-uid"));
  state.container.name = id;
  state.container.cpu_shares = cpu_shares_in(spec);
  // containerd 1.7 and older don't annotate a sandbox with its image.
  state.container.image = cri(kind == "sandbox" ? "podsandbox.image-name" : "image-name");
  state.container.reports_network =
      kind.empty() ? !joins_a_process_network(spec) : kind == "sandbox";
  return state;
}

std::optional<CrioState> parse_crio_bundle(std::string_view json) {
  const JsonView spec = JsonView::parse(json);
  const auto crio = [&](const char* key) {
    return spec["annotations"][std::string("io.kubernetes.cri-o.") + key].text();
  };
  const bool is_sandbox = crio("ContainerType") == "sandbox";

  CrioState state;
  Container& container = state.container;
  if (is_sandbox) container.name = crio("ContainerName");  // a sandbox's "Name" is the pod's name
  if (container.name.empty()) container.name = crio("Name");
  if (container.name.empty()) return std::nullopt;
  container.image = crio("ImageName");
  container.created = parse_timestamp(crio("Created"));
  container.reports_network = is_sandbox;
  container.cpu_shares = cpu_shares_in(spec);

  state.labels = JsonView::parse(crio("Labels")).text_members();
  if (is_sandbox) state.labels["io.kubernetes.container.name"] = kSandboxName;
  state.fill_kubernetes_names();
  const std::string restarts =
      JsonView::parse(crio("Annotations"))["io.kubernetes.container.restartCount"].text();
  if (parse_unsigned(restarts).value_or(0) > 0) state.labels["restartcount"] = restarts;
  state.environment = spec["process"]["env"].texts();

  if (const auto uid = state.labels.find("io.kubernetes.pod.uid"); uid != state.labels.end()) {
    state.pod_directory = kubelet_pod_directory(spec, uid->second);
  }
  state.layer_directory = upper_directory(crio("MountPoint"));
  if (!is_sandbox) {
    state.sandbox_id = crio("SandboxID");
    const std::string log = crio("LogPath");
    state.log_directory = log.substr(0, log.rfind('/'));
  }
  return state;
}

std::optional<PodmanState> parse_podman_files(std::string_view bundle_json,
                                              std::string_view containers_json,
                                              std::string_view id) {
  const std::vector<JsonView> entries = JsonView::parse(containers_json).elements();
  const auto entry =
      std::ranges::find_if(entries, [&](const JsonView& each) { return each["id"].text() == id; });
  if (entry == entries.end()) return std::nullopt;
  const std::vector<std::string> names = (*entry)["names"].texts();
  const JsonView spec = JsonView::parse(bundle_json);
  if (names.empty() || !spec.is_object()) return std::nullopt;

  PodmanState state;
  state.container.name = names.front();
  state.container.image = JsonView::parse((*entry)["metadata"].text())["image-name"].text();
  state.container.created = parse_timestamp((*entry)["created"].text());
  state.container.reports_network = !joins_a_process_network(spec);
  state.container.cpu_shares = cpu_shares_in(spec);
  state.environment = spec["process"]["env"].texts();
  state.lower_case_environment = true;
  state.cgroups_path = spec["linux"]["cgroupsPath"].text();
  state.layer_id = (*entry)["layer"].text();
  return state;
}

bool apply_podman_record(std::string_view json, ContainerState& state) {
  const JsonView record = JsonView::parse(json);
  if (!record.is_object()) return false;
  state.labels = record["labels"].text_members();
  if (!record["netNsCtr"].text().empty()) state.container.reports_network = false;
  for (const JsonView& volume : record["namedVolumes"].elements())
    add_named_volume(volume["volumeName"].text(), state.container);
  // The setting is a directory, "local" or "events_logger". The last two leave the log in the
  // default place.
  if (std::string log = record["healthLogDestination"].text(); log.starts_with('/')) {
    state.health_log_directory = std::move(log);
  }
  const std::vector<std::string> check = record["healthcheck"]["Test"].texts();
  if (!check.empty() && to_lower(check.front()) != "none") {
    state.container.health = parse_health_status("starting");
  }
  return true;
}

std::optional<Container::Health> parse_podman_health(std::string_view json) {
  const JsonView log = JsonView::parse(json);
  if (!log.is_object()) return std::nullopt;
  return parse_health_status(log["Status"].text());
}

}  // namespace cgmeter
