#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "collectors/runtime/podman_database.h"

namespace cgmeter {

/// What Docker or Podman records about a container's runs. The record outlasts the cgroup.
struct ContainerStatus {
  enum class State { created, running, paused, restarting, exited };

  State state = State::created;
  /// Restarts by the restart policy. Both runtimes set this to 0 when a user starts the container.
  uint64_t restart_count = 0;
  /// The exit code of the latest run that has ended. Docker erases the code when it starts the next
  /// run.
  std::optional<int64_t> exit_code;
  /// When that run ended, or the latest start failed.
  std::optional<std::chrono::system_clock::time_point> finished;
  /// Whether a user has sent the container a signal, as `docker stop` and `docker kill` do.
  std::optional<bool> signalled;
  std::string name;  ///< only for Docker
};

/// Parses Docker's containers/ID/config.v2.json. `written` is that file's mtime. Nullopt if `json`
/// is malformed.
std::optional<ContainerStatus> parse_docker_status(std::string_view json,
                                                   std::chrono::system_clock::time_point written);
/// Parses a container's `state` record (`json`) and `exit_code` record from PodmanDatabase. Nullopt
/// if `json` is malformed.
std::optional<ContainerStatus> parse_podman_status(std::string_view json,
                                                   std::string_view exit_code, bool is_bolt);

/// Whether a Container::status_file is Docker's, and not Podman's database.
inline bool is_docker_status(const TrackedFile& file) {
  return file.path.text.ends_with(".json");
}

/// One pass over the status files of some containers, which all belong to the user of `search`. A
/// database that several containers share is loaded once.
class StatusReader {
 public:
  enum class Outcome { unchanged, changed, removed, unreadable };

  explicit StatusReader(RuntimeSearch& search) : search_(search) {}

  /// Replaces `status` if the outcome is `changed`. `removed` means that the runtime no longer has
  /// the container.
  Outcome update(TrackedFile& file, const std::string& id, ContainerStatus& status);

 private:
  /// A database, with the version that its file had when it was opened. Podman may write during the
  /// pass, and a newer version must not be paired with the older contents.
  struct LoadedDatabase {
    LoadedDatabase(RuntimeSearch& search, const HostPath& path, HostFile file)
        : version(file.version), database(search, path, std::move(file)) {}

    FileVersion version;
    PodmanDatabase database;
  };

  Read<ContainerStatus> read_podman(const HostPath& path, HostFile& file, const std::string& id,
                                    FileVersion& version);

  RuntimeSearch& search_;
  std::map<std::string, LoadedDatabase> databases_;  // by host path
};

}  // namespace cgmeter
