#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// A Reading's samples by subject, as the API wants them. It has no removed cgroups.
struct Snapshot {
  struct Figure {
    const Family* family;
    const LabelSet* labels;  ///< one of `label_sets`
    uint64_t bits;           ///< as Sample::bits
  };
  struct Entry {
    std::shared_ptr<const Identity> identity;
    std::vector<Figure> figures;
    std::vector<std::string_view> children;  ///< the keys of those whose nearest ancestor it is

    /// Null if it has none of that family.
    const Figure* first(const Family& family) const;
    std::optional<uint64_t> value(const Family& family) const;
  };

  explicit Snapshot(const Reading& reading);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot() = default;

  /// Null if it has no such cgroup.
  const Entry* find(std::string_view name) const;

  std::chrono::system_clock::time_point time;
  std::chrono::steady_clock::time_point monotonic_time;
  std::vector<LabelSet> label_sets;
  std::map<std::string, Entry, std::less<>> cgroups;  ///< by the `id` label
  Entry machine;
  size_t bytes = 0;  ///< roughly
};

/// Oldest first.
using Snapshots = std::vector<std::shared_ptr<const Snapshot>>;

/// RFC 3339 in UTC. It always has a fraction, without which Centreon can't read it.
std::string api_time(std::chrono::system_clock::time_point time);

}  // namespace cgmeter
