#include "daemon/family_filter.h"

#include <re2/re2.h>

namespace cgmeter {

FamilyFilter::FamilyFilter(const MetricsSettings& settings) {
  if (!settings.include.empty()) include_ = std::make_shared<const RE2>(settings.include);
  if (!settings.exclude.empty()) exclude_ = std::make_shared<const RE2>(settings.exclude);
}

bool FamilyFilter::admits(const Family& family) const {
  return (!include_ || RE2::FullMatch(family.name, *include_)) &&
         !(exclude_ && RE2::FullMatch(family.name, *exclude_));
}

void FamilyFilter::apply(Reading& reading) const {
  if (include_ || exclude_)
    reading.keep_families([*this](const Family& family) { return admits(family); });
}

}  // namespace cgmeter
