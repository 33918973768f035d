#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// The times of the readings that one scraper got in its last two scrapes.
struct EarlierScrapes {
  std::optional<Clock::time_point> previous;
  std::optional<Clock::time_point> before_previous;
};

/// One scraper's view of the samples in a Reading. Several scrapers may share the Reading.
///
/// Prometheus's rate() doesn't count the value of a series' first sample as an increase. So if a
/// NewSeries has appeared since the scraper's previous scrape, this scrape serves the series with
/// its increase subtracted. The scraper's next scrape then shows the whole increase, even if the
/// series has ended for everybody else.
class Exposition {
 public:
  /// Without earlier scrapes, no increase is subtracted.
  explicit Exposition(ReadingPtr reading, const EarlierScrapes& earlier = {});

  const Reading& reading() const { return *reading_; }
  /// The samples to serve for `family`, which must be an element of the reading's families().
  std::span<const Sample> samples_of(const FamilySamples& family) const;

 private:
  ReadingPtr reading_;
  std::map<const Family*, std::vector<Sample>> adjusted_;
};

}  // namespace cgmeter
