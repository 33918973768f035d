#pragma once

#include <cstdint>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {

/// A counter that is read from either a v1 hierarchy or the v2 hierarchy, which started counting at
/// different times. When the source changes or is reset, the counter continues from its last value.
/// The increase during that one interval is lost, but the files' raw values would fall or jump.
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
  uint64_t last_ = 0;  // the latest raw value, from v1 if on_v1_, or else from v2
  uint64_t served_ = 0;
};

}  // namespace cgmeter
