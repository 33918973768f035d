#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// The samples that one scraper gets of a Reading, which other scrapers may share.
///
/// Prometheus's rate() ignores the value of a series' first sample. So a NewSeries that has
/// appeared since the scraper's previous scrape is served without its increase this once, and the
/// scraper's next scrape brings the whole increase.
class Exposition {
 public:
  /// Without `previous_scrape`, which is the time of that scrape's reading, nothing is held back.
  explicit Exposition(ReadingPtr reading, std::optional<Clock::time_point> previous_scrape = {});

  const Reading& reading() const { return *reading_; }
  /// For one of the reading's families().
  std::span<const Sample> samples_of(const FamilySamples& family) const;

 private:
  ReadingPtr reading_;
  std::map<const Family*, std::vector<Sample>> adjusted_;
};

}  // namespace cgmeter
