#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/kernel/mount_table.h"
#include "collectors/runtime/container.h"
#include "collectors/runtime/tenants.h"
#include "config/settings.h"

namespace cgmeter {

/// Looks containers and pods up in the runtimes' state files. Belongs to the event loop's thread.
class ContainerResolver {
 public:
  /// How long a runtime may take to write a container's state after creating the cgroup.
  static constexpr std::chrono::seconds kStartingTime{5};

  ContainerResolver(const Paths& paths, const RuntimeSettings& settings, MountTable& mounts,
                    EventLoop& loop, Faults& faults, Tenants tenants = Tenants());
  ContainerResolver(const ContainerResolver&) = delete;
  ContainerResolver& operator=(const ContainerResolver&) = delete;
  ~ContainerResolver();

  /// The container or pod in the cgroup `path`, or null while the runtime's state for it is missing
  /// or half written. After the first success the result is never null again, and is the same
  /// object until the state changes. A call that finds no change is cheap, because every scrape
  /// calls this for every container. A pod is found no later than its first container.
  std::shared_ptr<const Container> find(std::string_view path, const CgroupRole& role);

  /// Evicts a removed cgroup from find()'s cache.
  void forget(std::string_view path);

  /// For display: one entry like "Docker (/var/lib/docker)" for each state directory that exists.
  std::vector<std::string> runtimes_found() const;
  /// Why the latest request to --runtime.docker-socket failed, if it did.
  std::optional<Error> docker_socket_failure() const;
  /// Whether the host's directory `path` is visible to this process.
  bool sees_directory(const std::string& path) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cgmeter
