#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/background.h"
#include "base/event_loop.h"
#include "collectors/runtime/container.h"

namespace cgmeter {

using HealthById = std::map<std::string, Container::Health, std::less<>>;

/// Asks Docker for the health of its running containers that have a check. `socket` is the host's
/// path. Blocks for a few seconds at most.
Result<HealthById> ask_docker_for_health(const std::string& rootfs, const std::string& socket);

/// Parses the body of Docker's answer to ask_docker_for_health().
Result<HealthById> parse_docker_health(std::string_view body);

/// Polls Docker in the background, so that no scrape waits for the answer. Polling continues only
/// while some container has a health check, and stops a few minutes after the last scrape.
class DockerHealthPoller {
 public:
  DockerHealthPoller(std::string rootfs, std::string socket, EventLoop& loop, Faults& faults);

  /// Returns nullopt unless a recent answer from Docker includes the container.
  std::optional<Container::Health> health_of(const std::string& id);
  /// Call when the container has stopped.
  void forget(const std::string& id);
  /// Why the latest request failed, if it did.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  void poll();
  void receive();

  std::string rootfs_;
  std::string socket_;
  Faults& faults_;
  Workers workers_;
  BackgroundValue<HealthById> request_;
  std::set<std::string> wanted_;  // by ID
  Clock::time_point wanted_at_;
  bool is_polling_ = false;
  HealthById answer_;  // from the latest request that succeeded
  Clock::time_point answered_at_;
  std::optional<Error> failure_;
  Timer next_poll_;
};

}  // namespace cgmeter
