#pragma once

#include <map>
#include <optional>

#include "base/clock.h"
#include "daemon/http/exchange.h"

namespace cgmeter {

/// Remembers each periodic scraper's latest scrape, for Exposition.
///
/// A periodic scraper is a client that sends X-Prometheus-Scrape-Timeout-Seconds, as Prometheus,
/// vmagent and the OpenTelemetry Collector do. Scrapers are told apart by address, User-Agent and
/// query, and not by connection: if one scraper were mistaken for two, it could see a counter fall.
class Scrapers {
 public:
  /// Records that the client is served the reading that was taken at `reading`. Returns the time of
  /// the client's previous reading, or nullopt for a first scrape or a client that is not a
  /// periodic scraper.
  std::optional<Clock::time_point> note_scrape(const Request& request, Clock::time_point reading);

 private:
  std::map<size_t, Clock::time_point> latest_;  // by a hash of what identifies the scraper
};

}  // namespace cgmeter
