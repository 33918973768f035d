#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "metrics/labels.h"

namespace cgmeter {

enum class SubjectKind {
  machine,  ///< the machine and the daemon: no cgroup, no id and no labels
  root,     ///< the cgroup "/"
  cgroup,   ///< any other cgroup that is neither a pod nor a container
  pod,
  container,
};

/// A subject's names and labels. Immutable: readings share it until one of its fields changes.
struct Identity {
  std::string id;  ///< the cgroup's path; it and the names are raw bytes, not always UTF-8
  std::string name;
  std::string image;
  std::string container;
  std::string pod;
  std::string pod_namespace;
  SubjectKind kind = SubjectKind::machine;
  std::string runtime_id;  ///< a container's ID or a pod's UID
  uint64_t instance = 0;   ///< see Cgroup::instance
  /// When the container started, or else when the cgroup was made.
  std::optional<std::chrono::system_clock::time_point> start_time;
  LabelSet labels;  ///< on every one of its samples
};

/// A subject's index in one Reading.
using SubjectIndex = uint32_t;

/// What a sample describes: a cgroup or the machine.
struct Subject {
  std::shared_ptr<const Identity> identity;
  bool gone = false;                   ///< it was removed, and has only its final counts
  std::optional<SubjectIndex> parent;  ///< its nearest ancestor in the same Reading
};

}  // namespace cgmeter
