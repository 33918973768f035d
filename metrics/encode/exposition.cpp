#include "metrics/encode/exposition.h"

#include <algorithm>

namespace cgmeter {

Exposition::Exposition(ReadingPtr reading, std::optional<Clock::time_point> previous_scrape)
    : reading_(std::move(reading)) {
  for (const auto& [family, increase, since] : reading_->new_series()) {
    if (!previous_scrape || since <= *previous_scrape) continue;
    std::vector<Sample>& samples =
        adjusted_.try_emplace(family, reading_->samples(*family)).first->second;
    for (Sample& sample :
         std::ranges::equal_range(samples, increase.subject, {}, &Sample::subject)) {
      if (sample.labels == increase.labels) sample.bits -= std::min(sample.bits, increase.bits);
    }
  }
}

std::span<const Sample> Exposition::samples_of(const FamilySamples& family) const {
  const auto found = adjusted_.find(family.family);
  return found != adjusted_.end() ? found->second : family.samples;
}

}  // namespace cgmeter
