#include "config/cadvisor_flags.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include "base/result.h"
#include "base/text.h"
#include "config/options.h"
#include "config/values.h"

namespace cgmeter {
namespace {

struct GoFlag {
  enum Syntax { text, toggle, duration };
  enum Meaning {
    same,       ///< sets the option named in `detail`
    opposite,   ///< sets that option to the opposite value
    combined,   ///< Translation handles it together with other flags
    no_effect,  ///< accepted, with a note
    rejected,   ///< an error unless empty; `detail` is the message
  };

  std::string_view name;
  Syntax syntax = text;
  Meaning meaning = no_effect;
  std::string_view detail;
};

constexpr std::string_view kUseWebConfig =
    "cgmeter does not read this file; put bcrypt hashes under basic_auth_users in "
    "--web.config.file, which protects /metrics too";

constexpr auto kGoFlags = std::to_array<GoFlag>({
    {"port", GoFlag::text, GoFlag::combined},
    {"listen_ip", GoFlag::text, GoFlag::combined},
    {"prometheus_endpoint", GoFlag::text, GoFlag::same, "web.telemetry-path"},
    {"url_base_prefix", GoFlag::text, GoFlag::same, "web.route-prefix"},
    {"enable_metrics", GoFlag::text, GoFlag::combined},
    {"disable_metrics", GoFlag::text, GoFlag::combined},
    {"enable_load_reader", GoFlag::toggle, GoFlag::combined},
    {"docker_only", GoFlag::toggle, GoFlag::same, "cgroup.containers-only"},
    {"raw_cgroup_prefix_whitelist", GoFlag::text, GoFlag::same, "cgroup.prefixes"},
    {"disable_root_cgroup_stats", GoFlag::toggle, GoFlag::opposite, "cgroup.root"},
    {"store_container_labels", GoFlag::toggle, GoFlag::same, "runtime.all-labels"},
    {"whitelisted_container_labels", GoFlag::text, GoFlag::same, "runtime.labels"},
    {"env_metadata_whitelist", GoFlag::text, GoFlag::combined},
    {"docker_env_metadata_whitelist", GoFlag::text, GoFlag::combined},
    {"containerd_env_metadata_whitelist", GoFlag::text, GoFlag::combined},
    {"perf_events_config", GoFlag::text, GoFlag::same, "perf.cadvisor-file"},
    {"docker_root", GoFlag::text, GoFlag::same, "runtime.docker-root"},
    {"docker", GoFlag::text, GoFlag::combined},
    {"containerd", GoFlag::text, GoFlag::combined},
    {"machine_id_file", GoFlag::text, GoFlag::same, "path.machine-id"},
    {"v", GoFlag::text, GoFlag::combined},

    {"storage_driver", GoFlag::text, GoFlag::rejected,
     "cgmeter has no storage drivers; scrape it with Prometheus, and use remote_write"},
    {"http_auth_file", GoFlag::text, GoFlag::rejected, kUseWebConfig},
    {"http_digest_file", GoFlag::text, GoFlag::rejected, kUseWebConfig},

    // No effect: cgmeter reads values on request, and its history has fixed limits.
    {"housekeeping_interval", GoFlag::duration},
    {"max_housekeeping_interval", GoFlag::duration},
    {"global_housekeeping_interval", GoFlag::duration},
    {"update_machine_info_interval", GoFlag::duration},
    {"allow_dynamic_housekeeping", GoFlag::toggle},
    {"initial_splay_factor"},
    {"jitter_factor"},
    {"storage_duration", GoFlag::duration},
    {"event_storage_age_limit"},
    {"event_storage_event_limit"},
    // No effect: cgmeter reads the runtimes' state files, in every containerd namespace.
    {"podman"},
    {"containerd-namespace"},
    {"crio_client_timeout", GoFlag::duration},
    {"docker-tls", GoFlag::toggle},
    {"docker-tls-cert"},
    {"docker-tls-key"},
    {"docker-tls-ca"},
    {"mesos_agent"},
    {"mesos_agent_timeout", GoFlag::duration},
    {"container_hints"},
    {"boot_id_file"},
    // Settings of features that cgmeter lacks.
    {"profiling", GoFlag::toggle},
    {"max_procs"},
    {"http_auth_realm"},
    {"http_digest_realm"},
    {"application_metrics_count_limit"},
    {"collector_cert"},
    {"collector_key"},
    {"referenced_reset_interval"},
    {"resctrl_interval", GoFlag::duration},
    {"storage_driver_buffer_duration", GoFlag::duration},
    {"storage_driver_db"},
    {"storage_driver_host"},
    {"storage_driver_password"},
    {"storage_driver_secure", GoFlag::toggle},
    {"storage_driver_table"},
    {"storage_driver_user"},
    {"storage_driver_es_enable_sniffer", GoFlag::toggle},
    {"storage_driver_es_host"},
    {"storage_driver_es_index"},
    {"storage_driver_es_type"},
    {"storage_driver_influxdb_retention_policy"},
    {"storage_driver_kafka_broker_list"},
    {"storage_driver_kafka_ssl_ca"},
    {"storage_driver_kafka_ssl_cert"},
    {"storage_driver_kafka_ssl_key"},
    {"storage_driver_kafka_ssl_verify", GoFlag::toggle},
    {"storage_driver_kafka_topic"},
    {"bq_account"},
    {"bq_credentials_file"},
    {"bq_id"},
    {"bq_project_id"},
    {"bq_secret"},
    // No effect: cgmeter always logs to stderr.
    {"logtostderr", GoFlag::toggle},
    {"alsologtostderr", GoFlag::toggle},
    {"stderrthreshold"},
    {"vmodule"},
    {"log_dir"},
    {"log_file"},
    {"log_file_max_size"},
    {"log_backtrace_at"},
    {"log_cadvisor_usage", GoFlag::toggle},
    {"add_dir_header", GoFlag::toggle},
    {"one_output", GoFlag::toggle},
    {"skip_headers", GoFlag::toggle},
    {"skip_log_headers", GoFlag::toggle},
});

constexpr std::array<std::string_view, 4> kMetricsNotCollected{"accelerator", "app",
                                                               "referenced_memory", "resctrl"};

/// Turns the last value of each flag that was given into assignments and notes.
class Translation {
 public:
  Translation(std::map<std::string_view, std::string> given, Flags& flags)
      : given_(std::move(given)), flags_(flags) {}

  void run() {
    std::vector<std::string> without_effect;
    for (const GoFlag& flag : kGoFlags) {
      if (!given_.contains(flag.name)) continue;
      const std::string value = value_of(flag.name);
      located(fmt::format("-{}", flag.name), [&] {
        if (flag.syntax == GoFlag::duration) parse_duration(value);
        if (flag.syntax == GoFlag::toggle) parse_switch(value);
        if (flag.meaning == GoFlag::rejected && !value.empty()) {
          throw BadInput(std::string(flag.detail));
        }
      });
      if (flag.meaning == GoFlag::same) assign(flag.detail, value, flag.name);
      if (flag.meaning == GoFlag::opposite) {
        assign(flag.detail, parse_switch(value) ? "false" : "true", flag.name);
      }
      if (flag.meaning == GoFlag::no_effect)
        without_effect.push_back(fmt::format("-{}", flag.name));
    }
    if (!without_effect.empty()) {
      flags_.notes.push_back("these cAdvisor flags have no effect here: " +
                             join(without_effect, " "));
    }
    address();
    metrics();
    runtimes();
    if (given_.contains("v")) {
      const uint64_t level = located("-v", [&] { return parse_count(value_of("v"), 0, 1000); });
      if (level >= 4) flags_.implied.push_back({"log.level", "debug", "-v"});
    }
  }

 private:
  std::string value_of(std::string_view flag) const {
    const auto found = given_.find(flag);
    return found == given_.end() ? "" : found->second;
  }

  void assign(std::string_view option, std::string value, std::string_view flag) {
    flags_.assignments.push_back({std::string(option), std::move(value), fmt::format("-{}", flag)});
  }

  void address() {
    if (!given_.contains("port") && !given_.contains("listen_ip")) return;
    const std::string port =
        given_.contains("port") ? value_of("port") : "0";  // see Assignment::kept
    assign("web.listen-address", join_host_port(value_of("listen_ip"), port), "port");
    if (!given_.contains("listen_ip")) flags_.assignments.back().kept = Assignment::host;
    if (!given_.contains("port")) flags_.assignments.back().kept = Assignment::port;
  }

  void metrics() {
    const bool enabling = !split_list(value_of("enable_metrics")).empty();
    const std::string flag = enabling ? "enable_metrics" : "disable_metrics";
    const std::set<std::string> listed = metric_names(flag);
    bool per_cpu = true;
    bool load =
        given_.contains("enable_load_reader") && parse_switch(value_of("enable_load_reader"));
    for (const CollectorName& collector : kCollectorNames) {
      if (!given_.contains(flag) || collector.cadvisor_name.empty()) continue;
      const bool on = listed.contains(std::string(collector.cadvisor_name)) == enabling;
      assign(fmt::format("collector.{}", collector.name), on ? "true" : "false", flag);
      if (collector.name == "percpu") per_cpu = on;
      if (collector.cadvisor_name == "cpuLoad") load &= on;
    }
    if (load) flags_.implied.push_back({"contention.load-average", "true", "-enable_load_reader"});
    for (const std::string_view name : kMetricsNotCollected) {
      if (enabling && listed.contains(std::string(name))) {
        flags_.notes.push_back(fmt::format("-enable_metrics: cgmeter has no '{}' metrics", name));
      }
    }
    if (per_cpu && !value_of("perf_events_config").empty()) {
      flags_.implied.push_back({"perf.aggregate", "cpu", "-perf_events_config"});
    }
  }

  std::set<std::string> metric_names(const std::string& flag) const {
    std::vector<std::string> known(kMetricsNotCollected.begin(), kMetricsNotCollected.end());
    for (const CollectorName& collector : kCollectorNames) {
      if (!collector.cadvisor_name.empty()) known.emplace_back(collector.cadvisor_name);
    }
    const std::vector<std::string> listed = split_list(value_of(flag));
    for (const std::string& name : listed) {
      if (std::find(known.begin(), known.end(), name) != known.end()) continue;
      throw BadInput(fmt::format("-{}: unknown metric '{}'", flag, name),
                     did_you_mean(name, known));
    }
    return {listed.begin(), listed.end()};
  }

  void runtimes() {
    const std::string prefixes = fmt::format("{},{},{}", value_of("env_metadata_whitelist"),
                                             value_of("docker_env_metadata_whitelist"),
                                             value_of("containerd_env_metadata_whitelist"));
    if (!split_list(prefixes).empty()) assign("runtime.env", prefixes, "env_metadata_whitelist");

    if (const std::string docker = value_of("docker"); docker.starts_with("unix:///")) {
      flags_.implied.push_back({"runtime.docker-socket", docker, "-docker"});
    } else if (!docker.empty()) {
      flags_.notes.emplace_back("-docker has no effect here, unless it is unix:///PATH");
    }

    // containerd keeps its state in the socket's directory or, as MicroK8s does, beside the socket.
    std::string socket = value_of("containerd");
    if (socket.starts_with("unix://")) socket.erase(0, 7);
    if (socket.starts_with("/rootfs/")) socket.erase(0, 7);
    if (socket.starts_with("/var/run/")) socket.erase(0, 4);
    std::string state = socket.substr(0, socket.rfind('/'));
    if (state.empty() || state == "/run/containerd") return;
    if (!state.ends_with("/containerd")) state += "/containerd";
    flags_.implied.push_back({"runtime.containerd-state", state, "-containerd"});
  }

  std::map<std::string_view, std::string> given_;
  Flags& flags_;
};

/// The cgmeter option that `argument` names, with one dash or two. Null if there is none.
const Option* own_option(std::string_view argument) {
  std::string_view name = split_once(argument, '=').first;
  if (!name.starts_with('-')) return nullptr;
  name.remove_prefix(name.starts_with("--") ? 2 : 1);
  static const Option kConfigFile{"config.file", Option::text};
  if (name == kConfigFile.name) return &kConfigFile;
  return find_option(name.starts_with("no-") ? name.substr(3) : name);
}

/// Go stops parsing flags at the first positional argument, and cAdvisor ignores that argument and
/// all later ones. This function does the same, with a warning. It throws if one of cgmeter's own
/// flags would be ignored, because that flag might turn TLS on.
void ignore_from_word(const std::vector<std::string>& ignored, Flags& flags) {
  const char* remedy = "a switch takes its value after '='";
  if (std::ranges::any_of(ignored, [](auto& each) { return own_option(each) != nullptr; }))
    throw BadInput("unexpected argument '" + ignored.front() + "'", remedy);
  // The warning lists the flags without their values, because a value may be a password.
  std::vector<std::string> names{"'" + ignored.front() + "'"};
  for (const std::string& each : std::span(ignored).subspan(1)) {
    if (each.starts_with('-')) names.emplace_back(split_once(each, '=').first);
  }
  flags.warnings.push_back(
      {0, "as cAdvisor does, ignoring a word and all after it: " + join(names, " "), remedy});
}

}  // namespace

void translate_cadvisor_flags(std::vector<std::string>& arguments, Flags& flags) {
  std::map<std::string_view, std::string> given;
  std::vector<std::string> rest;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const size_t dashes = std::min(argument.find_first_not_of('-'), argument.size());
    const std::string_view body = std::string_view(argument).substr(dashes);
    const std::string_view name = split_once(body, '=').first;
    const bool has_value = name.size() < body.size();
    const auto* flag = std::ranges::find(kGoFlags, name, &GoFlag::name);
    if (!given.empty() && (dashes == 0 || body.empty())) {
      ignore_from_word({arguments.begin() + static_cast<std::ptrdiff_t>(i), arguments.end()},
                       flags);
      break;
    }
    if (dashes == 0 || dashes > 2 || flag == kGoFlags.end()) {
      // Go treats -flag and --flag alike.
      rest.push_back(dashes == 1 && name.size() > 1 ? "-" + argument : argument);
      const Option* own = own_option(argument);
      const bool value_follows = own != nullptr && own->kind != Option::toggle && !has_value;
      if (value_follows && ++i < arguments.size()) rest.push_back(arguments[i]);
    } else if (has_value) {
      given[flag->name] = split_once(body, '=').second;
    } else if (flag->syntax == GoFlag::toggle) {
      given[flag->name] = "true";
    } else if (++i < arguments.size()) {
      given[flag->name] = arguments[i];
    } else {
      throw BadInput(argument + " needs a value");
    }
  }
  arguments = std::move(rest);
  Translation(std::move(given), flags).run();
}

std::vector<std::string> cadvisor_flag_names() {
  std::vector<std::string> names;
  names.reserve(kGoFlags.size());
  for (const GoFlag& flag : kGoFlags) names.emplace_back(flag.name);
  return names;
}

}  // namespace cgmeter
