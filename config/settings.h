#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "base/result.h"

namespace cgmeter {

// Every member's default is in the table in config/options.cpp, which --help prints.

struct WebSettings {
  std::string listen_address;
  std::string telemetry_path;
  std::string route_prefix;  ///< empty, or "/prefix"
  std::string config_file;
  bool api = false;
  std::vector<std::string> page_collectors;

  bool operator==(const WebSettings&) const = default;
};

/// What is left out of the scrapes.
struct MetricsSettings {
  std::string include;  ///< RE2, against a family's whole name; empty for all
  std::string exclude;
  std::vector<std::string> dropped_labels;  ///< shell patterns, none of which matches `id`

  bool operator==(const MetricsSettings&) const = default;
};

/// Where the host's filesystems are mounted. No path is empty, and only "/" ends with a slash.
struct Paths {
  std::string rootfs;
  std::string procfs;
  std::string sysfs;
  std::string cgroupfs;

  bool operator==(const Paths&) const = default;
};

struct Selection {
  std::string include;  ///< RE2, against the whole id; empty for all
  std::string exclude;
  bool root = true;
  bool containers_only = false;
  std::vector<std::string> prefixes;  ///< if set, a non-container's id must start with one

  bool operator==(const Selection&) const = default;
};

struct CgroupSettings {
  std::chrono::nanoseconds linger{};
  bool linger_last_seen = false;
  bool bpf = false;
  bool bpf_reads = false;
  uint64_t max_tracked = 0;
  uint64_t kept_files = 0;

  bool operator==(const CgroupSettings&) const = default;
};

/// The network interfaces that are not reported. Both patterns are RE2, and must match the whole
/// name of an interface.
struct NetworkSettings {
  std::string exclude;
  std::string host_exclude;  ///< applies only to containers in the host's network namespace

  bool operator==(const NetworkSettings&) const = default;
};

/// Which of a container's labels are exported without being listed.
enum class LabelChoice { none, identifying, all };

/// The directories are paths on the host. Look for each under Paths::rootfs first, and then at the
/// path itself, which is where cAdvisor's usual mounts put it.
struct RuntimeSettings {
  LabelChoice label_choice = LabelChoice::identifying;
  std::vector<std::string> labels;         ///< exact keys, exported in addition to label_choice
  std::vector<std::string> env_prefixes;   ///< no other environment variable is exported
  std::string docker_root;                 ///< empty: Docker's own setting, or its default
  std::string containerd_state;            ///< empty: containerd's own setting, or the usual places
  std::string docker_socket;               ///< empty: Docker is never asked
  std::chrono::nanoseconds keep_exited{};  ///< how long an exited container's state is exported

  bool operator==(const RuntimeSettings&) const = default;
};

enum class Aggregation { total, socket, die, node, core, cpu };
enum class BackendChoice { automatic, cgroup, bpf };

/// The CPUs to count on.
struct CpuChoice {
  enum Kind { all, housekeeping, listed };

  Kind kind = all;
  std::vector<int> list;  ///< sorted

  bool operator==(const CpuChoice&) const = default;
};

/// Chooses containers. Every pattern that is set is RE2, and must match the whole value.
struct ContainerMatch {
  std::optional<std::string> id;
  std::optional<std::string> name;
  std::optional<std::string> pod;
  std::optional<std::string> pod_namespace;
  std::map<std::string, std::string> labels;  ///< by the runtime's key

  bool operator==(const ContainerMatch&) const = default;
};

/// An entry of perf.extra.
struct ExtraSettings {
  ContainerMatch match;
  std::string events;
  std::vector<std::string> groups;
};

struct PerfSettings {
  std::string events;  ///< `perf -e` syntax
  std::vector<std::string> groups;
  std::string groups_dir;
  std::string cadvisor_file;
  std::vector<ExtraSettings> extras;
  CpuChoice cpus;
  Aggregation aggregate = Aggregation::total;
  std::chrono::nanoseconds window{};  ///< the least time that a derived gauge covers
  BackendChoice backend = BackendChoice::automatic;
  /// Set by `stat`; as with the default events, it is no error if the host lacks these.
  std::string optional_events;
  bool few_cgroups = false;  ///< set by `stat`; `automatic` then prefers events for each cgroup
  uint64_t max_descriptors = 0;
  uint64_t bpf_entries = 0;  ///< 0: see bpf_map_entries()
};

/// For the collectors contention, peaks and latency.
struct SchedSettings {
  static constexpr uint64_t kMaxNeighbors = 16;
  static constexpr uint64_t kMaxWorkloads = 65536;

  uint64_t neighbors = 0;
  uint64_t max_workloads = 0;
  bool load_average = false;
  std::chrono::nanoseconds peak_window{};

  bool operator==(const SchedSettings&) const = default;
};

/// Memory limits, in bytes, for the data structures that grow with what workloads and clients do.
/// No flag sets these limits: MemoryBudget lowers them to fit the daemon's own memory limit.
struct MemoryShares {
  size_t connections = size_t{128} << 20;
  size_t responses = size_t{64} << 20;         ///< HTTP responses, with readings and compressors
  size_t lingering = size_t{64} << 20;         ///< removed cgroups, with their final counts
  size_t carried_totals = size_t{6} << 20;     ///< removed cgroups' totals, for their successors
  size_t removal_records = size_t{8} << 20;    ///< RemovalWatch's records of removed cgroups
  size_t exited_containers = size_t{2} << 20;  ///< their labels; see ContainerStates
  size_t event_log = size_t{1} << 20;
  size_t walks = size_t{24} << 20;          ///< directory walks that measure writable layers
  size_t tenant_labels = size_t{48} << 20;  ///< see TenantLabels
};

/// By name.
using CollectorSet = std::set<std::string, std::less<>>;

/// Everything that the user can choose, validated.
struct Settings {
  WebSettings web;
  MetricsSettings metrics;
  Paths paths;
  Selection selection;
  CgroupSettings cgroups;
  RuntimeSettings runtime;
  NetworkSettings network;
  PerfSettings perf;
  SchedSettings sched;
  MemoryShares memory;
  CollectorSet collectors;  ///< the enabled ones
  /// The enabled collectors that run only for the page. /metrics and the REST API lack their
  /// families.
  CollectorSet analysis_only;
  bool default_collectors = true;
  std::vector<std::string> machine_id_files;  ///< the host's paths; the first that exists is used
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  std::vector<std::string> notes;  ///< for the log: flags that were accepted and have no effect
  std::vector<Error> warnings;     ///< settings that can't do what the user meant
  std::map<std::string, std::string> values;  ///< by option, as typed
  std::set<std::string, std::less<>> given;   ///< the options that were set

  bool collects(std::string_view collector) const { return collectors.contains(collector); }
  bool exports(std::string_view collector) const {
    return collects(collector) && !analysis_only.contains(collector);
  }
};

}  // namespace cgmeter
