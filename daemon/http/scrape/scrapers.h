#pragma once

#include <map>

#include "base/clock.h"
#include "daemon/http/exchange.h"
#include "metrics/encode/exposition.h"

namespace cgmeter {

/// Remembers each periodic scraper's latest scrapes, for Exposition.
///
/// A periodic scraper is a client that sends X-Prometheus-Scrape-Timeout-Seconds, as Prometheus,
/// vmagent and the OpenTelemetry Collector do. Scrapers are told apart by address, User-Agent and
/// query, and not by connection: if one scraper were mistaken for two, it could see a counter fall.
class Scrapers {
 public:
  /// Records that the client is served the reading that was taken at `reading`. The result is empty
  /// for a first scrape, and for a client that is not a periodic scraper.
  EarlierScrapes note_scrape(const Request& request, Clock::time_point reading);

 private:
  std::map<size_t, EarlierScrapes> latest_;  // by a hash of what identifies the scraper
};

}  // namespace cgmeter
