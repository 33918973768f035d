#include "config/options.h"

#include <algorithm>
#include <map>

#include "base/result.h"
#include "base/text.h"
#include "config/event_list.h"
#include "config/perf_extra.h"
#include "config/values.h"

namespace cgmeter {
namespace {

using Value = std::string_view;

std::string url_path(Value value) {
  if (!value.starts_with('/')) throw BadInput("'" + std::string(value) + "' must start with /");
  if (value.find_first_of("?#") != Value::npos || printable(value) != value) {
    throw BadInput("'" + std::string(value) +
                   "' must be a path alone, without ?, # or control characters");
  }
  return std::string(value);
}

std::string telemetry_path(Value value) {
  if (value == "/healthz" || value == "/readyz") throw BadInput("that path is a health probe");
  return url_path(value);
}

std::string route_prefix(Value value) {
  while (value.ends_with('/')) value.remove_suffix(1);
  return value.empty() ? "" : url_path(value);
}

std::string socket_path(Value value) {
  constexpr Value kScheme = "unix://";
  const Value path = value.starts_with(kScheme) ? value.substr(kScheme.size()) : value;
  if (value.empty() || path.starts_with('/')) return std::string(path);
  throw BadInput("'" + std::string(value) +
                 "' is not the path of a socket, such as /run/docker.sock");
}

CpuChoice cpu_choice(Value value) {
  const std::string text = to_lower(join(split_list(value), ","));
  if (text.empty() || text == "all") return {};
  if (text == "housekeeping") return {CpuChoice::housekeeping};
  auto list = parse_range_list(text);
  if (!list) {
    throw BadInput("'" + std::string(value) + "' is not all, housekeeping or a list such as 0-3,8");
  }
  return {CpuChoice::listed, std::move(*list)};
}

std::vector<std::string> verdict_collectors(Value list) {
  const std::vector<std::string> known{"cpu",      "memory", "limits", "diskio",
                                       "pressure", "oom",    "pids"};
  std::vector<std::string> names = split_list(list, ',');
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0)
      throw BadInput("the page's verdicts use no collector '" + name + "'",
                     "they use " + join(known, ", "));
  }
  return names;
}

std::vector<Option> web_and_path_options() {
  return {
      {"web.listen-address", Option::text, "ADDRESS", "127.0.0.1:8080",
       "Where to serve. With no host, as in :8080, on every IPv4 and IPv6 address",
       [](Settings& s, Value v) {
         parse_listen_address(v);
         s.web.listen_address = v;
       }},
      {"web.telemetry-path", Option::text, "PATH", "/metrics", "The path of the metrics",
       [](Settings& s, Value v) { s.web.telemetry_path = telemetry_path(v); }},
      {"web.route-prefix", Option::text, "PATH", "", "Serve everything below this path",
       [](Settings& s, Value v) { s.web.route_prefix = route_prefix(v); }},
      {"web.config.file", Option::text, "FILE", "",
       "TLS and basic auth, in the format of the Prometheus exporter-toolkit",
       [](Settings& s, Value v) { s.web.config_file = v; }},
      {"web.page-collectors", Option::list, "NAMES", "",
       "Collectors that run for the page even where they are off for /metrics",
       [](Settings& s, Value v) { s.web.page_collectors = verdict_collectors(v); }},
      {"web.api", Option::toggle, "", "true", "Serve cAdvisor's REST API, read-only, below /api/",
       [](Settings& s, Value v) { s.web.api = parse_switch(v); }},
      {"path.rootfs", Option::text, "DIR", "",
       "The host's root. By default /rootfs if that has a proc directory, or else /",
       [](Settings& s, Value v) { s.paths.rootfs = v; }},
      {"path.procfs", Option::text, "DIR", "", "The host's /proc. By default below --path.rootfs",
       [](Settings& s, Value v) { s.paths.procfs = v; }},
      {"path.sysfs", Option::text, "DIR", "",
       "The host's /sys. By default below --path.rootfs, if it is mounted there",
       [](Settings& s, Value v) { s.paths.sysfs = v; }},
      {"path.cgroupfs", Option::text, "DIR", "",
       "The host's /sys/fs/cgroup. By default below --path.sysfs, or wherever cgroup v2 is mounted",
       [](Settings& s, Value v) { s.paths.cgroupfs = v; }},
      {"path.machine-id", Option::list, "FILES", "/etc/machine-id,/var/lib/dbus/machine-id",
       "Files on the host that may hold its machine ID",
       [](Settings& s, Value v) { s.machine_id_files = split_list(v); }},
  };
}

/// Accepts only labels whose removal can't make two series collide. `id`, which is unique to each
/// cgroup, can't be dropped, and neither can the labels that tell a cgroup's series apart.
std::vector<std::string> droppable_labels(Value value) {
  const std::vector<std::string> names{"image", "name", "container", "pod", "namespace"};
  std::vector<std::string> labels = split_list(value);
  for (const std::string& label : labels) {
    const bool is_runtimes =
        label.starts_with("container_label_") || label.starts_with("container_env_");
    if (is_runtimes && label.find_first_of("./-") != std::string::npos) {
      throw BadInput("no label is called '" + label + "'",
                     "write it as a scrape has it, with underscores");
    }
    if (is_runtimes || std::ranges::count(names, label) > 0) continue;
    throw BadInput("'" + label + "' can't be dropped, as series might then collide",
                   "these can: " + join(names, ", ") + ", container_label_* and container_env_*");
  }
  return labels;
}

std::vector<Option> metrics_options() {
  return {
      {"metrics.include", Option::text, "RE2", "", "Only families whose whole name matches",
       [](Settings& s, Value v) { s.metrics.include = checked_pattern(v); }},
      {"metrics.exclude", Option::text, "RE2", "", "No families whose whole name matches",
       [](Settings& s, Value v) { s.metrics.exclude = checked_pattern(v); }},
      {"metrics.drop-labels", Option::list, "LABELS", "",
       "Containers' labels to leave out, such as image,container_label_com_*",
       [](Settings& s, Value v) { s.metrics.dropped_labels = droppable_labels(v); }},
      {"collector.disable-defaults", Option::toggle, "", "false",
       "Run only the collectors that are turned on by name",
       [](Settings& s, Value v) { s.default_collectors = !parse_switch(v); }},
  };
}

LabelChoice label_choice(Value all_labels) {
  if (all_labels.empty()) return LabelChoice::identifying;
  return parse_switch(all_labels) ? LabelChoice::all : LabelChoice::none;
}

std::vector<Option> cgroup_and_runtime_options() {
  return {
      {"cgroup.include", Option::text, "RE2", "", "Only cgroups whose whole id matches",
       [](Settings& s, Value v) { s.selection.include = checked_pattern(v); }},
      {"cgroup.exclude", Option::text, "RE2", "", "No cgroups whose whole id matches",
       [](Settings& s, Value v) { s.selection.exclude = checked_pattern(v); }},
      {"cgroup.containers-only", Option::toggle, "", "false", "Only containers and /",
       [](Settings& s, Value v) { s.selection.containers_only = parse_switch(v); }},
      {"cgroup.prefixes", Option::list, "PREFIXES", "",
       "Only containers, / and cgroups whose id starts with one of these",
       [](Settings& s, Value v) { s.selection.prefixes = split_list(v); }},
      {"cgroup.root", Option::toggle, "", "true", "Report on /, the whole machine",
       [](Settings& s, Value v) { s.selection.root = parse_switch(v); }},
      {"cgroup.linger", Option::text, "DURATION", "2m",
       "How long a removed cgroup's final counts stay",
       [](Settings& s, Value v) { s.cgroups.linger = parse_duration(v); }},
      {"cgroup.linger-last-seen", Option::toggle, "", "true",
       "Keep a removed cgroup's container_last_seen for --cgroup.linger",
       [](Settings& s, Value v) { s.cgroups.linger_last_seen = parse_switch(v); }},
      {"cgroup.bpf", Option::toggle, "", "true", "Use BPF for cgroups' statistics and final counts",
       [](Settings& s, Value v) { s.cgroups.bpf = parse_switch(v); }},
      {"cgroup.bpf-reads", Option::toggle, "", "true",
       "Read statistics by BPF wherever that agrees with their files",
       [](Settings& s, Value v) { s.cgroups.bpf_reads = parse_switch(v); }},
      {"cgroup.max-tracked", Option::number, "N", "20000",
       "The most cgroups to track; more are left out of the largest subtree",
       [](Settings& s, Value v) { s.cgroups.max_tracked = parse_count(v, 1, 1'000'000); }},
      {"cgroup.kept-files", Option::number, "N", "16384",
       "Statistics files to keep open, which saves CPU for 5 KiB of kernel memory each",
       [](Settings& s, Value v) { s.cgroups.kept_files = parse_count(v, 0, 10'000'000); }},
      {"runtime.all-labels", Option::toggle, "", "",
       "Export every container label. By default only the identifying labels are exported, and if "
       "this is off, only those of --runtime.labels",
       [](Settings& s, Value v) { s.runtime.label_choice = label_choice(v); }},
      {"runtime.labels", Option::list, "KEYS", "",
       "More container labels to export as container_label_*",
       [](Settings& s, Value v) { s.runtime.labels = split_list(v); }},
      {"runtime.env", Option::list, "PREFIXES", "",
       "Export environment variables that start with one of these as container_env_*",
       [](Settings& s, Value v) { s.runtime.env_prefixes = split_list(v); }},
      {"runtime.docker-root", Option::text, "DIR", "",
       "Docker's data-root on the host, if it is not found by itself",
       [](Settings& s, Value v) { s.runtime.docker_root = v; }},
      {"runtime.docker-socket", Option::text, "PATH", "",
       "Ask Docker at this socket on the host for health, which its files lack since version 25",
       [](Settings& s, Value v) { s.runtime.docker_socket = socket_path(v); }},
      {"runtime.containerd-state", Option::text, "DIR", "",
       "containerd's state directory on the host, if it is not found by itself",
       [](Settings& s, Value v) { s.runtime.containerd_state = v; }},
      {"runtime.keep-exited", Option::text, "DURATION", "1h",
       "How long an exited container's state and exit code stay",
       [](Settings& s, Value v) { s.runtime.keep_exited = parse_duration(v); }},
  };
}

/// Matches the interfaces that network plugins and runtimes create in the host's network namespace:
/// first the interfaces that exist once per pod or network, and then the tunnels, bridges and dummy
/// devices. The pattern must not match a real NIC, such as eni1np1, or a bridge that may hold the
/// node's address, such as br-ex.
constexpr const char* kPluginInterfaces =
    "(cali|eni|vlan|azv|gke|lxc|tun-|br-)[0-9a-f]{11,12}|[0-9a-f]{15}|[0-9a-f]{12}_h|"
    "(cni|podman|cni-podman|tunl|cbr)[0-9]+|(cilium_|lxc_|flannel|kube-|antrea-|ovn-k8s-).*|"
    ".*[.]cali(co)?|genev_sys_.*|br-int|nodelocaldns|pod-id-link0";

std::vector<Option> network_options() {
  return {
      // As in cAdvisor: loopback, and the links whose traffic the containers themselves report.
      {"network.exclude", Option::text, "RE2", "(lo|veth|docker|nerdctl).*",
       "No interfaces whose whole name matches",
       [](Settings& s, Value v) { s.network.exclude = checked_pattern(v); }},
      {"network.host-exclude", Option::text, "RE2", kPluginInterfaces,
       "The host's interfaces that only / reports, and not each container on the host's network",
       [](Settings& s, Value v) { s.network.host_exclude = checked_pattern(v); }},
  };
}

std::chrono::nanoseconds peak_window(Value value) {
  const std::chrono::nanoseconds window = parse_duration(value);
  if (window < std::chrono::seconds(1) || window > std::chrono::hours(24))
    throw BadInput("'" + std::string(value) + "' is not between 1s and 24h");
  return window;
}

std::vector<Option> sched_options() {
  return {
      {"contention.neighbors", Option::number, "N", "3",
       "How many culprits to name for each workload that waits; 0 names nobody",
       [](Settings& s, Value v) {
         s.sched.neighbors = parse_count(v, 0, SchedSettings::kMaxNeighbors);
       }},
      {"contention.max-workloads", Option::number, "N", "4096",
       "The most workloads that get waits and peaks; each takes 1 KiB of kernel memory",
       [](Settings& s, Value v) {
         s.sched.max_workloads = parse_count(v, 1, SchedSettings::kMaxWorkloads);
       }},
      {"contention.load-average", Option::toggle, "", "false",
       "Serve cAdvisor's container_cpu_load_average_10s",
       [](Settings& s, Value v) { s.sched.load_average = parse_switch(v); }},
      {"peaks.window", Option::text, "DURATION", "1m",
       "The time that a peak covers; keep it at least as long as the scrape interval",
       [](Settings& s, Value v) { s.sched.peak_window = peak_window(v); }},
  };
}

std::vector<Option> perf_and_log_options() {
  return {
      {"perf.events", Option::list, "EVENTS", "",
       "As perf -e: cycles:u,r00c0,{cycles,instructions},cpu/event=0xc0,name=x/",
       [](Settings& s, Value v) {
         if (parse_event_list(v).empty() && !trim(v).empty())
           throw BadInput("there is no event between the commas");
         s.perf.events = trim(v);
       }},
      {"perf.groups", Option::list, "NAMES", "", "Named groups, such as ipc,cache",
       [](Settings& s, Value v) { s.perf.groups = split_list(v); }},
      {"perf.groups-dir", Option::text, "DIR", "", "Where your own groups are, as NAME.json",
       [](Settings& s, Value v) { s.perf.groups_dir = v; }},
      {"perf.cadvisor-file", Option::text, "FILE", "",
       "Read the events from a perf events file of cAdvisor",
       [](Settings& s, Value v) { s.perf.cadvisor_file = v; }},
      {"perf.extra", Option::json, "JSON", "",
       R"(More events for chosen containers: [{"match": {"name": "db"}, "groups": "cache"}])",
       [](Settings& s, Value v) { s.perf.extras = parse_perf_extra(v); }},
      {"perf.cpus", Option::list, "CPUS", "all",
       "The CPUs to count on: all, housekeeping (those not isolated), or a list such as 0-3,8",
       [](Settings& s, Value v) { s.perf.cpus = cpu_choice(v); }},
      {"perf.aggregate", Option::text, "LEVEL", "total",
       "total, socket, die, node, core or cpu: what each series covers",
       [](Settings& s, Value v) {
         s.perf.aggregate = static_cast<Aggregation>(
             parse_choice(v, {"total", "socket", "die", "node", "core", "cpu"}));
       }},
      {"perf.window", Option::text, "DURATION", "10s",
       "The shortest interval that formulas and scaling ratios cover",
       [](Settings& s, Value v) { s.perf.window = parse_duration(v); }},
      {"perf.backend", Option::text, "BACKEND", "auto",
       "cgroup, bpf, or auto: bpf where it loads, but cgroup for hardware events that fit",
       [](Settings& s, Value v) {
         s.perf.backend = static_cast<BackendChoice>(parse_choice(v, {"auto", "cgroup", "bpf"}));
       }},
      {"perf.max-descriptors", Option::number, "N", "65536",
       "The most perf events that the cgroup backend opens; each takes 1.6 KiB of kernel memory",
       [](Settings& s, Value v) { s.perf.max_descriptors = parse_count(v, 0, 100'000'000); }},
      {"perf.bpf-entries", Option::number, "N", "0",
       "Entries in the bpf backend's map, one for each cgroup and aggregate; 0 is automatic",
       [](Settings& s, Value v) { s.perf.bpf_entries = parse_count(v, 0, 16'000'000); }},
      {"log.level", Option::text, "LEVEL", "info", "debug, info, warn or error",
       [](Settings& s, Value v) {
         s.log_level = static_cast<log::Level>(parse_choice(v, {"debug", "info", "warn", "error"}));
       }},
      {"log.format", Option::text, "FORMAT", "text", "text or json",
       [](Settings& s, Value v) {
         s.log_format = static_cast<log::Format>(parse_choice(v, {"text", "json"}));
       }},
  };
}

Option collector_option(const CollectorName& collector) {
  const std::string name(collector.name);
  return {"collector." + name,
          Option::toggle,
          "",
          collector.on_by_default ? "true" : "false",
          "Collect " + std::string(collector.help),
          [name](Settings& s, Value v) {
            s.collectors.erase(name);
            s.analysis_only.erase(name);
            if (parse_switch(v)) s.collectors.insert(name);
          }};
}

}  // namespace

const std::vector<Option>& all_options() {
  static const std::vector<Option> kOptions = [] {
    std::vector<Option> options;
    for (const auto& part : {web_and_path_options(), cgroup_and_runtime_options(), sched_options(),
                             perf_and_log_options(), metrics_options(), network_options()}) {
      options.insert(options.end(), part.begin(), part.end());
    }
    for (const CollectorName& name : kCollectorNames) options.push_back(collector_option(name));
    return options;
  }();
  return kOptions;
}

std::string_view heading_of(const Option& option) {
  static const std::map<std::string_view, std::string_view> kByPrefix{
      {"web", "Serving"},
      {"path", "Where the host's files are"},
      {"cgroup", "Cgroups"},
      {"runtime", "Containers' names and labels"},
      {"contention", "Waits and peaks"},
      {"peaks", "Waits and peaks"},
      {"perf", "Perf counters"},
      {"log", "The log"},
      {"metrics", "Leaving out metrics"},
      {"network", "Leaving out metrics"},
      {"collector", "Collectors"}};
  return kByPrefix.at(split_once(option.name, '.').first);
}

std::vector<std::string> option_names() {
  std::vector<std::string> names;
  for (const Option& option : all_options()) names.push_back(option.name);
  return names;
}

const Option* find_option(std::string_view name) {
  const auto found = std::ranges::find(all_options(), name, &Option::name);
  return found == all_options().end() ? nullptr : &*found;
}

}  // namespace cgmeter
