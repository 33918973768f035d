#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "daemon/api/api_reading.h"
#include "daemon/http/exchange.h"

namespace cgmeter {

/// Thrown to answer a request with an HTTP error status other than 400. For 400, throw BadInput.
struct ApiRefusal : std::runtime_error {
  ApiRefusal(unsigned code, const std::string& message)
      : std::runtime_error(message), status(code) {}

  unsigned status;
};

/// What a request to the API asks for.
struct ApiQuery {
  enum Resource {
    machine,
    containers,
    subcontainers,
    docker,
    events,
    version,
    attributes,
    spec,
    stats_2_0,
    stats_2_1,
    storage,
    machine_stats
  };
  using Time = std::chrono::system_clock::time_point;

  Resource resource = machine;
  std::string name;     ///< a cgroup's path; with `runtime`, "/" and a container's name or ID
  std::string runtime;  ///< if set, select only this runtime's containers
  bool recursive = false;
  size_t count = SIZE_MAX;  ///< how many of the latest samples or events to return
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<std::chrono::nanoseconds> max_age;
  std::set<std::string_view> event_types;  ///< as cAdvisor calls them
  std::string storage_label;

  bool covers(Time time) const { return (!start || time >= *start) && (!end || time <= *end); }
  bool wants_samples() const;
};

/// `path` is what follows "/api". Throws BadInput or ApiRefusal.
ApiQuery parse_api_query(std::string_view path, const Request& request);

/// The keys of the cgroups that the query selects. Throws ApiRefusal.
std::vector<std::string_view> select_cgroups(const ApiQuery& query, const ApiReading& kept);

/// A container's name, if /metrics has one for it, and its ID. Empty for any other cgroup.
std::vector<std::string> aliases_of(const Identity& cgroup);

}  // namespace cgmeter
