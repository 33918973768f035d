#include "collectors/runtime/state_parsers.h"

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstdint>

#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"

namespace cgmeter {
namespace {

constexpr uint64_t kPidLimit = uint64_t{1} << 22;  // the kernel's PID_MAX_LIMIT
constexpr size_t kMaxVolumesOfContainer = 64;

/// The number in the `count` characters at offset `at`, or -1 unless they are all digits.
int digits_at(std::string_view text, size_t at, size_t count) {
  if (at + count > text.size()) return -1;
  const auto value = parse_unsigned(text.substr(at, count));
  return value ? static_cast<int>(*value) : -1;
}

/// "Z" or "+02:00".
std::optional<std::chrono::minutes> parse_utc_offset(std::string_view zone) {
  if (zone == "Z") return std::chrono::minutes(0);
  const int hours = digits_at(zone, 1, 2);
  const int minutes = digits_at(zone, 4, 2);
  if (zone.size() != 6 || hours < 0 || minutes < 0) return std::nullopt;
  return std::chrono::minutes((zone[0] == '-' ? -1 : 1) * (hours * 60 + minutes));
}

/// config.v2.json doesn't name the Docker version that wrote it, but DNSNames was added in version
/// 25 and ImagePlatform in version 28.
bool is_from_docker_25_or_later(const JsonView& document) {
  return document.has("ImagePlatform") ||
         std::ranges::any_of(document["NetworkSettings"]["Networks"].members(),
                             [](const JsonView& network) { return network.has("DNSNames"); });
}

/// Docker 24 and older rewrite config.v2.json after each health probe. Later versions keep the
/// results in memory, so the file has a stale status: from the container's start, or from some
/// later event that rewrote the file.
void read_docker_health(const JsonView& document, Container& container) {
  const JsonView health = document["State"]["Health"];
  container.health = parse_health_status(health["Status"].text());
  if (container.health == Container::Health::unchecked) return;
  if (is_from_docker_25_or_later(document)) {
    container.health = Container::Health::unknown;
    return;
  }
  // A container that shares another container's network may lack the keys that identify Docker 25.
  // In that case the first probe's result never reaches the file, so set a deadline for that
  // result.
  const auto started = parse_timestamp(document["State"]["StartedAt"].text());
  const std::vector<JsonView> probes = health["Log"].elements();
  const bool probed = !probes.empty() && parse_timestamp(probes.back()["End"].text()) > started;
  if (!started || probed || health["Status"].text() != "starting") return;
  const auto setting = [&](std::string_view key) {
    constexpr uint64_t kDefault = 30'000'000'000;     // ns
    constexpr uint64_t kLongest = uint64_t{1} << 55;  // a year, so that the sum can't overflow
    const uint64_t given = document["Config"]["Healthcheck"][key].number();
    return std::chrono::nanoseconds(given == 0 ? kDefault : std::min(given, kLongest));
  };
  container.health_overdue = *started + setting("Interval") + setting("Timeout");
}

}  // namespace

void ContainerState::fill_kubernetes_names() {
  const auto label = [&](std::string_view key) {
    const auto found = labels.find(key);
    return found == labels.end() ? std::string() : found->second;
  };
  container.container = label("io.kubernetes.container.name");
  container.pod = label("io.kubernetes.pod.name");
  container.pod_namespace = label("io.kubernetes.pod.namespace");
}

std::optional<DockerState> parse_docker_config(std::string_view json) {
  const JsonView document = JsonView::parse(json);
  const JsonView config = document["Config"];
  DockerState state;
  Container& container = state.container;
  container.name = document["Name"].text();
  if (container.name.starts_with('/')) container.name.erase(0, 1);
  if (container.name.empty()) return std::nullopt;

  container.image = config["Image"].text();
  container.created = parse_timestamp(document["Created"].text());
  const JsonView status = document["State"];
  read_docker_health(document, container);
  container.pid = parse_pid(std::to_string(status["Pid"].number()));
  // The cgroup exists before Docker records the start. Until then, StartedAt is from the previous
  // run.
  if (container.pid != 0 || status["Running"].is_true()) {
    container.started = parse_timestamp(status["StartedAt"].text());
  }

  state.labels = config["Labels"].text_members();
  container.is_docker = true;
  if (const uint64_t restarts = document["RestartCount"].number(); restarts > 0) {
    state.labels["restartcount"] = std::to_string(restarts);
  }
  state.environment = config["Env"].texts();
  state.lower_case_environment = true;
  state.storage_driver = document["Driver"].text();
  for (const JsonView& mount : document["MountPoints"].members()) {
    if (mount["Driver"].text() == "local") add_named_volume(mount["Name"].text(), container);
  }
  return state;
}

bool apply_docker_host_config(std::string_view json, std::string_view id, ContainerState& state) {
  const JsonView document = JsonView::parse(json);
  if (!document.is_object()) return false;
  Container& container = state.container;
  container.reports_network = !document["NetworkMode"].text().starts_with("container:");
  container.cpu_shares = document["CpuShares"].number();
  const std::string parent = document["CgroupParent"].text();
  container.has_default_parent = parent.empty();
  if (!parent.empty()) state.cgroups_path = docker_cgroups_path(parent, id);
  return true;
}

std::string parse_docker_data_root(std::string_view json) {
  return JsonView::parse(json)["data-root"].text();
}

std::string parse_docker_bundle_root(std::string_view json, std::string_view id) {
  const std::string own_files = "/containers/" + std::string(id) + '/';
  for (const JsonView& mount : JsonView::parse(json)["mounts"].elements()) {
    const std::string source = mount["source"].text();
    if (const size_t at = source.find(own_files); at != std::string::npos) {
      return source.substr(0, at);
    }
  }
  return {};
}

void add_named_volume(std::string name, Container& container) {
  std::vector<std::string>& volumes = container.volumes;
  if (!is_volume_name(name) || volumes.size() == kMaxVolumesOfContainer) return;
  if (std::ranges::count(volumes, name) == 0) volumes.push_back(std::move(name));
}

bool is_volume_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  return !name.empty() && name.size() <= NAME_MAX && !name.starts_with('.') &&
         std::ranges::all_of(name, is_allowed) && !is_runtime_id(name);
}

Container::Health parse_health_status(std::string_view status) {
  if (status == "healthy") return Container::Health::healthy;
  if (status == "starting" || status == "unhealthy") return Container::Health::unhealthy;
  return Container::Health::unchecked;
}

int parse_pid(std::string_view text) {
  const uint64_t pid = parse_unsigned(trim(text)).value_or(0);
  return pid <= kPidLimit ? static_cast<int>(pid) : 0;
}

std::optional<std::chrono::system_clock::time_point> parse_timestamp(std::string_view text) {
  namespace chrono = std::chrono;
  constexpr size_t kFractionAt = std::string_view("2006-01-02T15:04:05").size();
  const int year = digits_at(text, 0, 4);
  const int month = digits_at(text, 5, 2);
  const int day = digits_at(text, 8, 2);
  const int hour = digits_at(text, 11, 2);
  const int minute = digits_at(text, 14, 2);
  const int second = digits_at(text, 17, 2);
  const size_t zone_at = text.find_first_of("Z+-", kFractionAt);
  if (year < 1970 || year > 2200 || std::min({month, day, hour, minute, second}) < 0 ||
      zone_at == std::string_view::npos) {
    return std::nullopt;
  }
  const chrono::year_month_day date = chrono::year(year) / month / day;
  const auto offset = parse_utc_offset(text.substr(zone_at));
  std::string fraction(split_once(text.substr(0, zone_at), '.').second);
  fraction.resize(9, '0');
  const int nanoseconds = digits_at(fraction, 0, fraction.size());
  if (!date.ok() || !offset || nanoseconds < 0) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(hour) + chrono::minutes(minute) - *offset +
         chrono::seconds(second) + chrono::nanoseconds(nanoseconds);
}

std::string parse_home_directory(std::string_view passwd, uid_t user) {
  while (!passwd.empty()) {
    std::string_view rest = take_line(passwd);  // NAME:PASSWORD:UID:GID:COMMENT:HOME:SHELL
    const auto field_after = [&](int skipped) {
      for (; skipped > 0; --skipped) rest = split_once(rest, ':').second;
      return split_once(rest, ':').first;
    };
    if (parse_unsigned(field_after(2)) == user) return std::string(field_after(3));
  }
  return {};
}

std::optional<Container> parse_pod_log_directory(std::string_view name, std::string_view uid) {
  const auto [pod_namespace, rest] = split_once(name, '_');  // neither name can hold a '_'
  const auto [pod, its_uid] = split_once(rest, '_');
  if (its_uid != uid || pod_namespace.empty() || pod.empty()) return std::nullopt;
  Container names;
  names.pod = pod;
  names.pod_namespace = pod_namespace;
  return names;
}

}  // namespace cgmeter
