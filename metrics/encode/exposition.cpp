#include "metrics/encode/exposition.h"

#include <algorithm>

namespace cgmeter {
namespace {

/// Whether the scraper's previous scrape was its first of a series that has ended since.
bool has_only_first_sample(const EarlierScrapes& earlier, const NewSeries& ended) {
  return earlier.before_previous && earlier.before_previous < ended.since &&
         ended.since <= earlier.previous && earlier.previous < ended.until;
}

}  // namespace

Exposition::Exposition(ReadingPtr reading, const EarlierScrapes& earlier)
    : reading_(std::move(reading)) {
  // The series to change, by subject and labels. An ended one is left out, and a new one is served
  // without its increase.
  std::map<const Family*, std::map<std::pair<SubjectIndex, uint32_t>, const NewSeries*>> changes;
  for (const NewSeries& series : reading_->new_series()) {
    const bool changes_sample = series.until ? !has_only_first_sample(earlier, series)
                                             : earlier.previous && earlier.previous < series.since;
    if (changes_sample)
      changes[series.family][{series.increase.subject, series.increase.labels}] = &series;
  }
  for (const auto& [family, by_series] : changes) {
    std::vector<Sample>& served = adjusted_[family];
    for (Sample sample : reading_->samples(*family)) {
      if (const auto found = by_series.find({sample.subject, sample.labels});
          found != by_series.end()) {
        if (found->second->until) continue;
        sample.bits -= std::min(sample.bits, found->second->increase.bits);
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
