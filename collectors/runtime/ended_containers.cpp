#include "collectors/runtime/ended_containers.h"

#include <sys/stat.h>

#include <algorithm>

#include "collectors/runtime/cgroup_path.h"

namespace cgmeter {
namespace {

/// The most state files that one listing reads. The mtime alone is not enough of a filter, because
/// dockerd rewrites every container's file when dockerd starts.
constexpr size_t kMaxListedFiles = 2048;

/// Reads the status of each candidate, and removes those that have not ended recently.
std::vector<EndedContainer> keep_ended(RuntimeSearch& search, const EndedSearch& wanted,
                                       std::vector<EndedContainer> candidates) {
  using enum ContainerStatus::State;
  StatusReader reader(search);
  for (EndedContainer& each : candidates) reader.update(each.file, each.id, each.status);
  std::erase_if(candidates, [&](const EndedContainer& each) {
    const ContainerStatus& status = each.status;
    return (status.state != exited && status.state != restarting) ||
           status.finished < wanted.finished_since;
  });
  return candidates;
}

}  // namespace

std::vector<EndedContainer> list_ended_in_docker(
    RuntimeSearch& search, const EndedSearch& wanted,
    std::chrono::system_clock::time_point written_since) {
  std::vector<std::pair<time_t, EndedContainer>> written;
  for (const HostPath& store : docker_stores(search)) {
    const HostPath containers = store / "containers";
    const auto directory = search.value_of(search.files.directory(containers));
    if (!directory) continue;
    for (const std::string& id : search.subdirectories(containers)) {
      if (!is_runtime_id(id) || wanted.is_known(id)) continue;
      const std::string config = id + "/config.v2.json";
      struct stat status {};
      if (::lstat((*directory + '/' + config).c_str(), &status) == 0 &&
          status.st_mtime >= std::chrono::system_clock::to_time_t(written_since))
        written.push_back({status.st_mtime, {id, {containers / config}}});
    }
  }
  std::ranges::sort(written, std::greater(), [](const auto& each) { return each.first; });
  written.resize(std::min(written.size(), kMaxListedFiles));
  std::vector<EndedContainer> candidates;
  candidates.reserve(written.size());
  for (auto& [time, container] : written) candidates.push_back(std::move(container));
  return keep_ended(search, wanted, std::move(candidates));
}

std::vector<EndedContainer> list_ended_in_podman(RuntimeSearch& search, const EndedSearch& wanted) {
  std::vector<EndedContainer> candidates;
  for (const HostPath& root : storage_graph_roots(search)) {
    PodmanDatabase::visit_below(search, root, [&](PodmanDatabase& database) {
      for (const std::string& id : database.container_ids()) {
        if (is_runtime_id(id) && !wanted.is_known(id))
          candidates.push_back({id, {database.path()}});
      }
      return false;
    });
  }
  return keep_ended(search, wanted, std::move(candidates));
}

}  // namespace cgmeter
