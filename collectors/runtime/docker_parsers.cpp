#include "collectors/runtime/state_parsers.h"

namespace cgmeter {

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
  container.health = parse_health_status(status["Health"]["Status"].text());
  container.pid = parse_pid(std::to_string(status["Pid"].number()));
  // The cgroup exists before Docker records the start. Until then StartedAt is an earlier run's.
  if (container.pid != 0 || status["Running"].is_true()) {
    container.started = parse_timestamp(status["StartedAt"].text());
  }

  state.labels = config["Labels"].text_members();
  if (const uint64_t restarts = document["RestartCount"].number(); restarts > 0) {
    state.labels["restartcount"] = std::to_string(restarts);
  }
  state.environment = config["Env"].texts();
  state.lower_case_environment = true;
  state.storage_driver = document["Driver"].text();
  return state;
}

std::optional<bool> parse_docker_shares_network(std::string_view json) {
  const JsonView document = JsonView::parse(json);
  if (!document.is_object()) return std::nullopt;
  return document["NetworkMode"].text().starts_with("container:");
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

}  // namespace cgmeter
