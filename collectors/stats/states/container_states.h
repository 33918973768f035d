#pragma once

#include <map>
#include <memory>
#include <string>

#include "collectors/runtime/ended_containers.h"
#include "collectors/stats/context.h"
#include "collectors/stats/states/followed_container.h"

namespace cgmeter {

/// Exports the state, the restarts and the last exit code of Docker's and Podman's containers
/// outside Kubernetes. These series outlast the container's cgroup, and keep the labels that the
/// cgroup had. A container is followed until its runtime removes it, or until it has been exited
/// for --runtime.keep-exited.
///
/// A container is normally found through its cgroup. A container that ended before cgmeter started,
/// or that never got a cgroup, is found by listing the stores of rootful Docker and Podman.
class ContainerStates {
 public:
  /// The most containers without a cgroup that are followed.
  static constexpr size_t kMaxEnded = 256;

  explicit ContainerStates(StatsContext& context) : context_(context) {}

  void named(const Cgroup& cgroup);
  void removed(const Cgroup& cgroup);
  void collect(const Scrape& scrape);

 private:
  using Time = std::chrono::system_clock::time_point;
  /// The UID of the runtime's user, and the container's ID. A rootless user can forge any container
  /// ID, but the UID keeps that ID from colliding with another user's container.
  using Key = std::pair<uid_t, std::string>;

  /// False if the runtime has removed the container.
  bool read_status(StatusReader& reader, const Key& key, FollowedContainer& container);
  void read_all();
  void list_ended();
  void adopt(EndedContainer ended);
  /// Returns the identity, with its labels, that the container would have in the cgroup `path`. An
  /// empty `path` means the cgroup in which the runtime would put the container. Null for a pod's
  /// container, and if the runtime's files lack the information.
  std::shared_ptr<const Identity> describe(const std::string& id, FollowedContainer& container,
                                           std::string path = {});
  std::string default_docker_cgroup(const std::string& id) const;
  /// Drops the containers without a cgroup that are too old or too many.
  void trim();
  bool is_selected(const FollowedContainer& container) const;

  StatsContext& context_;
  std::map<Key, FollowedContainer> followed_;
  size_t ends_since_trim_ = 0;
  size_t bytes_since_trim_ = 0;
  std::optional<Time> listed_at_;
  /// The cgroup of a Docker container whose parent dockerd has chosen, and that container's ID.
  std::pair<std::string, std::string> docker_example_;
};

}  // namespace cgmeter
