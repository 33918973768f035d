#include "metrics/encode/exposition.h"

#include <algorithm>

namespace cgmeter {
namespace {

/// How one scraper's sample of a series differs from the reading's.
struct Adjustment {
  bool is_served = false;
  uint64_t withheld = 0;  ///< the increase that is left for the scraper's next scrape
};

bool began_after(const SeriesPeriod& period, std::optional<Clock::time_point> scrape) {
  return scrape && *scrape < period.since;
}

/// Whether the scraper has yet to get some of the period's increase: the series has grown since the
/// previous scrape, or that scrape withheld the increase.
bool is_owed(const SeriesPeriod& period, const EarlierScrapes& earlier) {
  return earlier.previous && (*earlier.previous < period.last_increase_at ||
                              began_after(period, earlier.before_previous));
}

}  // namespace

Exposition::Exposition(ReadingPtr reading, const EarlierScrapes& earlier)
    : reading_(std::move(reading)) {
  std::map<SeriesKey, Adjustment> adjustments;
  for (const auto& [series, period] : reading_->periods()) {
    Adjustment& adjustment = adjustments[series];
    adjustment.is_served |= !period.until || is_owed(period, earlier);
    if (began_after(period, earlier.previous)) adjustment.withheld += period.increase;
  }
  for (const auto& [series, adjustment] : adjustments) {
    if (!adjustment.is_served || adjustment.withheld > 0) adjusted_[std::get<0>(series)];
  }
  for (auto& [family, served] : adjusted_) {
    for (Sample sample : reading_->samples(*family)) {
      if (const auto found = adjustments.find({family, sample.subject, sample.labels});
          found != adjustments.end()) {
        if (!found->second.is_served) continue;
        sample.bits -= std::min(sample.bits, found->second.withheld);
      }
      served.push_back(sample);
    }
  }
}

std::span<const Sample> Exposition::samples_of(const FamilySamples& family) const {
  const auto found = adjusted_.find(family.family);
  return found != adjusted_.end() ? found->second : family.samples;
}

}  // namespace cgmeter
