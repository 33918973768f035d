#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "collectors/runtime/container_status.h"

namespace cgmeter {

/// A container of rootful Docker or Podman that has exited, or is waiting to be restarted.
struct EndedContainer {
  std::string id;
  TrackedFile file;
  ContainerStatus status;
};

struct EndedSearch {
  std::chrono::system_clock::time_point finished_since;
  std::function<bool(const std::string& id)> is_known;  ///< true for the containers to skip
};

/// Reads only state files that were written after `written_since`, and only the newest of them if
/// there are very many. On a host with thousands of old containers, each thus costs only an
/// lstat().
std::vector<EndedContainer> list_ended_in_docker(
    RuntimeSearch& search, const EndedSearch& wanted,
    std::chrono::system_clock::time_point written_since);
std::vector<EndedContainer> list_ended_in_podman(RuntimeSearch& search, const EndedSearch& wanted);

}  // namespace cgmeter
