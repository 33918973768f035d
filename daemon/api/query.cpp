#include "daemon/api/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "collectors/runtime/state_parsers.h"
#include "config/json.h"
#include "config/values.h"

namespace cgmeter {
namespace {

constexpr auto kApiVersions =
    std::to_array<std::string_view>({"v1.0", "v1.1", "v1.2", "v1.3", "v2.0", "v2.1"});

struct Endpoint {
  std::string_view name;
  std::string_view first_version;
  std::string_view last_version;
  ApiQuery::Resource resource;
};

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"attributes", "v2.0", "v2.1", ApiQuery::attributes},
    {"containers", "v1.0", "v1.3", ApiQuery::containers},
    {"docker", "v1.2", "v1.3", ApiQuery::docker},
    {"events", "v1.3", "v2.1", ApiQuery::events},
    {"machine", "v1.0", "v2.1", ApiQuery::machine},
    {"machinestats", "v2.1", "v2.1", ApiQuery::machine_stats},
    {"spec", "v2.0", "v2.1", ApiQuery::spec},
    {"stats", "v2.0", "v2.0", ApiQuery::stats_2_0},
    {"stats", "v2.1", "v2.1", ApiQuery::stats_2_1},
    {"storage", "v2.0", "v2.1", ApiQuery::storage},
    {"subcontainers", "v1.1", "v1.3", ApiQuery::subcontainers},
    {"version", "v2.0", "v2.1", ApiQuery::version},
});

constexpr auto kEndpointsLeftOut = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ps",
     "it would show every process's command, which the metrics never do; use `ps` or `docker top`"},
    {"appmetrics", "cgmeter makes no outgoing connection; have Prometheus scrape the application"},
    {"summary", "its percentiles need a day of sampling; use quantile_over_time in Prometheus"},
});

ApiQuery::Resource find_resource(std::string_view version, std::string_view name) {
  if (std::ranges::count(kApiVersions, version) == 0) {
    throw ApiRefusal(
        version.empty() ? 400 : 404,
        "Supported API versions: " + join({kApiVersions.begin(), kApiVersions.end()}, ","));
  }
  std::vector<std::string> names;
  for (const Endpoint& endpoint : kEndpoints) {
    if (version < endpoint.first_version || version > endpoint.last_version) continue;
    if (endpoint.name == name) return endpoint.resource;
    names.emplace_back(endpoint.name);
  }
  for (const auto& [left_out, reason] : kEndpointsLeftOut) {
    if (left_out == name)
      throw ApiRefusal(501, fmt::format("cgmeter has no '{}': {}", name, reason));
  }
  throw ApiRefusal(name.empty() ? 400 : 404,
                   fmt::format("Supported request types: \"{}\"", join(names, ",")));
}

/// Returns nullopt for an empty text, and for Go's zero time, which Go clients send to mean "any
/// time".
std::optional<ApiQuery::Time> parse_api_time(std::string_view what, std::string_view text) {
  if (text.empty() || text.starts_with("0001-01-01T")) return std::nullopt;
  const auto time = parse_timestamp(text);
  if (!time) throw BadInput(fmt::format("{}: write the time as 2026-01-31T12:00:00Z", what));
  return time;
}

/// As in cAdvisor, a negative number means all.
size_t parse_api_count(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const uint64_t count = parse_count(text.substr(is_negative ? 1 : 0), 0, INT64_MAX);
  return is_negative ? SIZE_MAX : count;
}

/// Calls `parse` with the parameter's value, if it has one.
template <typename Parse>
void with_parameter(const Request& request, const std::string& name, Parse&& parse) {
  const std::string_view value = request.parameter(name);
  if (!value.empty()) located(name, [&] { parse(value); });
}

bool is_switched_on(const Request& request, const std::string& name) {
  bool on = false;
  with_parameter(request, name, [&](std::string_view value) { on = parse_switch(value); });
  return on;
}

void read_v1_body(const Request& request, ApiQuery& query) {
  if (trim(request.body).empty()) return;
  Json body = parse_user_json(request.body);
  if (body.is_null()) return;  // the Go client sends null when it has no query
  expect_type(body.is_object(), body, "an object");
  // Drop the null members, because Go's JSON decoder treats a null member as absent.
  std::erase_if(body.get_ref<Json::object_t&>(),
                [](const auto& member) { return member.second.is_null(); });
  if (body.contains("num_stats"))
    query.count = located("num_stats", [&] { return parse_api_count(body["num_stats"].dump()); });
  query.start = parse_api_time("start", string_member_or_empty(body, "start"));
  query.end = parse_api_time("end", string_member_or_empty(body, "end"));
  if (query.start && query.end) query.count = SIZE_MAX;
}

void read_v2_parameters(const Request& request, ApiQuery& query) {
  with_parameter(request, "type", [&](std::string_view value) {
    if (parse_choice(value, {"name", "docker", "podman"}) > 0) query.runtime = to_lower(value);
  });
  with_parameter(request, "count",
                 [&](std::string_view value) { query.count = parse_api_count(value); });
  with_parameter(request, "max_age",
                 [&](std::string_view value) { query.max_age = parse_duration(value); });
  query.recursive = is_switched_on(request, "recursive");
  if (query.recursive && !query.runtime.empty() && query.name != "/")
    throw BadInput("recursive=true with a type lists all of its containers, and takes no name");
}

void read_event_parameters(const Request& request, ApiQuery& query) {
  if (is_switched_on(request, "stream"))
    throw ApiRefusal(501, "cgmeter streams no events; ask again with start_time");
  for (const auto& [parameter, type] : {std::pair{"oom_events", "oom"},
                                        {"oom_kill_events", "oomKill"},
                                        {"creation_events", "containerCreation"},
                                        {"deletion_events", "containerDeletion"}}) {
    if (is_switched_on(request, parameter) || is_switched_on(request, "all_events"))
      query.event_types.insert(type);
  }
  query.recursive = is_switched_on(request, "subcontainers");
  query.count = 10;
  with_parameter(request, "max_events",
                 [&](std::string_view value) { query.count = parse_api_count(value); });
  if (query.count == 0) query.count = SIZE_MAX;
  query.start = parse_api_time("start_time", request.parameter("start_time"));
  query.end = parse_api_time("end_time", request.parameter("end_time"));
}

/// Selects a container by its name or ID, or by a prefix of either that matches only one container.
/// A recursive query selects every match.
std::vector<std::string_view> select_containers(const ApiQuery& query, const ApiReading& kept) {
  const std::string_view wanted = std::string_view(query.name).substr(1);
  std::vector<std::string_view> found;
  for (const auto& [name, entry] : kept.cgroups) {
    if (entry.identity().runtime != query.runtime) continue;
    const std::vector<std::string> aliases = aliases_of(entry.identity());
    if (std::ranges::count(aliases, wanted) > 0) return {name};
    if (std::ranges::any_of(aliases, [&](auto& alias) { return alias.starts_with(wanted); }))
      found.push_back(name);
  }
  if (query.recursive || (found.size() == 1 && !wanted.empty())) return found;
  throw ApiRefusal(404, fmt::format("{} {} container's name or ID starts with '{}'",
                                    found.empty() ? "no" : "more than one", query.runtime, wanted));
}

}  // namespace

bool ApiQuery::wants_samples() const {
  return resource == containers || resource == subcontainers || resource == docker ||
         resource == stats_2_0 || resource == stats_2_1 || resource == machine_stats;
}

ApiQuery parse_api_query(std::string_view path, const Request& request) {
  const auto [version, after_version] = split_once(split_once(path, '/').second, '/');
  const auto [endpoint, name] = split_once(after_version, '/');
  ApiQuery query{find_resource(version, endpoint)};
  query.name = std::filesystem::path("/./" + std::string(name) + "/").lexically_normal();
  if (query.name.size() > 1) query.name.pop_back();
  if (query.resource == ApiQuery::events) {
    read_event_parameters(request, query);
  } else if (version.starts_with("v1")) {
    located("the body", [&] { read_v1_body(request, query); });
    if (query.resource == ApiQuery::docker) query.runtime = "docker";
    query.recursive = query.resource == ApiQuery::subcontainers ||
                      (query.resource == ApiQuery::docker && query.name == "/");
  } else {
    read_v2_parameters(request, query);
  }
  if (query.resource == ApiQuery::storage) {
    if (!request.parameter("uuid").empty())
      throw ApiRefusal(501, "cgmeter doesn't read filesystems' UUIDs; ask for all of them");
    query.storage_label = request.parameter("label");
  }
  if (query.resource == ApiQuery::machine_stats) {
    query.name = "/";
    query.runtime.clear();
    query.recursive = false;
  }
  return query;
}

std::vector<std::string_view> select_cgroups(const ApiQuery& query, const ApiReading& kept) {
  if (!query.runtime.empty()) return select_containers(query, kept);
  std::vector<std::string_view> found;
  for (auto each = kept.cgroups.lower_bound(query.name);
       each != kept.cgroups.end() && each->first.starts_with(query.name); ++each) {
    if (each->first == query.name || (query.recursive && lies_below(each->first, query.name)))
      found.push_back(each->first);
    if (!query.recursive) break;
  }
  if (found.empty()) throw ApiRefusal(404, "unknown container '" + query.name + "'");
  return found;
}

std::vector<std::string> aliases_of(const Identity& cgroup) {
  if (cgroup.runtime.empty()) return {};
  const std::string name = to_valid_utf8(cgroup.name);
  if (name.empty() || name == cgroup.runtime_id) return {cgroup.runtime_id};
  return {name, cgroup.runtime_id};
}

}  // namespace cgmeter
