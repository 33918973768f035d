#pragma once

#include <memory>

#include "config/settings.h"
#include "metrics/reading.h"

namespace re2 {
class RE2;
}

namespace cgmeter {

/// --metrics.include and --metrics.exclude. Any thread may use it.
class FamilyFilter {
 public:
  explicit FamilyFilter(const MetricsSettings& settings);

  bool admits(const Family& family) const;
  void apply(Reading& reading) const;

 private:
  std::shared_ptr<const re2::RE2> include_;  // null if the flag is unset; likewise `exclude_`
  std::shared_ptr<const re2::RE2> exclude_;
};

}  // namespace cgmeter
