#pragma once

#include <cstdint>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {

/// A count that can come from either of two hierarchies, each with a start of its own. When the
/// source changes or restarts, the count continues from its last value. That loses one interval,
/// whereas the files' own values would fall or jump.
class ContinuedCounter {
 public:
  Number next(bool on_v1, Number value) {
    if (!value) return std::nullopt;
    const bool restarted = on_v1 != on_v1_ || *value < last_;
    if (!restarted || served_ == 0) served_ += *value - (restarted ? 0 : last_);
    on_v1_ = on_v1;
    last_ = *value;
    return served_;
  }

 private:
  bool on_v1_ = false;
  uint64_t last_ = 0;  // from that source
  uint64_t served_ = 0;
};

}  // namespace cgmeter
