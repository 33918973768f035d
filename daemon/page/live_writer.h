#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "metrics/reading.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// Writes the page's view of a Reading as JSON, a piece at a time. assets/wire.js has the format.
/// A cgroup's series that differ only in their CPU, device or the like are summed.
class LiveWriter {
 public:
  struct Origin {
    std::string host;
    std::string run;  ///< changes when the daemon restarts, which resets the counters
    std::vector<std::string> collectors;
  };

  LiveWriter(std::shared_ptr<const Reading> reading, const std::vector<Verdict>& verdicts,
             const Origin& origin);

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  void write_cgroup(size_t index);

  std::shared_ptr<const Reading> reading_;
  std::vector<std::optional<double>> statistics_;              // by subject, then statistic
  std::unordered_map<const Identity*, std::string> verdicts_;  // as JSON
  std::vector<size_t> event_by_series_;                        // an index in the catalog's events
  std::string head_;  // the JSON before the cgroups; emptied once it is returned
  std::string piece_;
  size_t next_subject_ = 0;
  bool any_written_ = false;
  bool finished_ = false;
};

}  // namespace cgmeter
