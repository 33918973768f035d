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
/// A series with a SeriesPeriod may appear and disappear between two of the scraper's scrapes, as
/// other scrapers take readings. The scraper gets the series' whole increase all the same:
///
/// - Prometheus's rate() doesn't count the value of a series' first sample as an increase. So the
///   increase of a period that began after the previous scrape is withheld until the next scrape.
/// - A series whose periods have ended is served for as long as the scraper lacks some of their
///   increase.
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
