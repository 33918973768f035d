#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/page/live_table.h"

namespace cgmeter {

/// Writes the page's view of a Reading as JSON, a piece at a time. assets/wire.js has the format.
class LiveWriter {
 public:
  struct Origin {
    std::string host;
    std::string run;  ///< changes when the daemon restarts, which resets the counters
  };

  LiveWriter(std::shared_ptr<const Reading> reading, const Origin& origin);

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  void write_cgroup(size_t index);

  std::shared_ptr<const Reading> reading_;

  LiveTable table_;
  std::string head_;  // the JSON before the cgroups; emptied once it is returned
  std::string piece_;
  size_t next_subject_ = 0;
  bool any_written_ = false;
  bool finished_ = false;
};

}  // namespace cgmeter
