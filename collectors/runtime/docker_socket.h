#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/faults.h"
#include "collectors/runtime/container.h"

namespace cgmeter {

using HealthById = std::map<std::string, Container::Health, std::less<>>;

/// Asks Docker for the health of its running containers that have a check. `socket` is the host's
/// path. Blocks for a few seconds at most.
Result<HealthById> ask_docker_for_health(const std::string& rootfs, const std::string& socket);

/// The whole HTTP response to that request.
Result<HealthById> parse_docker_health_response(std::string_view response);

/// Keeps asking on a thread of its own, so that no scrape waits for Docker. It asks only while
/// there is a container with a check, and scrapes that want its health.
class DockerHealthPoller {
 public:
  DockerHealthPoller(std::string rootfs, std::string socket, Faults& faults);
  DockerHealthPoller(const DockerHealthPoller&) = delete;
  DockerHealthPoller& operator=(const DockerHealthPoller&) = delete;
  ~DockerHealthPoller();

  /// Nothing without a recent answer that has the container.
  std::optional<Container::Health> health_of(const std::string& id);
  /// The container has stopped.
  void forget(const std::string& id);
  /// Why the latest request failed, if it did.
  std::optional<Error> failure() const;

 private:
  struct Shared;

  Faults& faults_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace cgmeter
