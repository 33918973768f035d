#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/faults.h"
#include "collectors/kernel/mount_table.h"
#include "collectors/runtime/container.h"
#include "config/settings.h"

namespace cgmeter {

/// Looks containers and pods up in the runtimes' state files. Belongs to the event loop's thread.
class ContainerDirectory {
 public:
  /// How long after making a cgroup its runtime may take to write the state.
  static constexpr std::chrono::seconds kStartingTime{5};

  ContainerDirectory(const Paths& paths, const RuntimeSettings& settings, MountTable& mounts,
                     Faults& faults);
  ContainerDirectory(const ContainerDirectory&) = delete;
  ContainerDirectory& operator=(const ContainerDirectory&) = delete;
  ~ContainerDirectory();

  /// What is known now about the container or pod in the cgroup `path`; null while its state is
  /// missing or half written. Once found it is never null again, and it is the same object until
  /// its state changes. Called for every container on every scrape, so that case is cheap.
  /// A pod is known at the latest once one of its containers has been found.
  std::shared_ptr<const Container> find(std::string_view path, const CgroupRole& role);

  /// Drops what find() remembers about a cgroup that has gone.
  void forget(std::string_view path);

  /// For people: "Docker (/var/lib/docker)", one for each runtime whose state is there now.
  std::vector<std::string> runtimes_found() const;
  /// `path` is the host's.
  bool sees_directory(const std::string& path) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cgmeter
