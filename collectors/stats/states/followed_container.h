#pragma once

#include <memory>
#include <optional>

#include "collectors/runtime/container_status.h"
#include "collectors/tree/cgroup.h"
#include "metrics/reading.h"

namespace cgmeter {

/// What ContainerStates knows of one container, over all of its runs.
struct FollowedContainer {
  using Time = std::chrono::system_clock::time_point;

  const Cgroup* cgroup = nullptr;            ///< null between runs
  std::shared_ptr<const Identity> identity;  ///< the id and labels, while `cgroup` is null
  bool has_inferred_id = false;              ///< the cgroup's path is a guess, and may be wrong
  TrackedFile file;
  ContainerStatus status;
  bool is_readable = false;          ///< `status` is the runtime's current record
  uint64_t restarts = 0;             ///< unlike status.restart_count, this never falls
  Time ended;                        ///< when the last run ended, as far as that is known
  std::optional<Time> signalled_at;  ///< when a running container was first seen to be signalled
  uint64_t exported_in = 0;          ///< the last Scrape::number that had it as a subject

  /// Replaces `status` with the runtime's new record, but preserves what the runtime erases: the
  /// last exit code, and the restarts before a reset of the count.
  void accept(ContainerStatus fresh);
  /// Whether a user caused the latest exit, if that is known.
  std::optional<bool> stop_requested() const;
  /// `labels` are added to the subject's.
  void add_samples(Reading& reading, SubjectIndex subject, LabelSet labels) const;
};

}  // namespace cgmeter
