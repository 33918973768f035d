#include "daemon/http/scrape/scrapers.h"

#include <algorithm>
#include <utility>

namespace cgmeter {

EarlierScrapes Scrapers::note_scrape(const Request& request, Clock::time_point reading) {
  constexpr size_t kMaxScrapers = 256;
  if (request.header("x-prometheus-scrape-timeout-seconds").empty()) return {};
  const std::string_view behind_proxy = request.header("x-forwarded-for");
  std::string identity(behind_proxy.empty() ? request.peer.text() : behind_proxy);
  identity += request.header("user-agent");
  for (const auto& [name, value] : request.query) identity.append(name).append(value);

  EarlierScrapes& entry = latest_[std::hash<std::string>{}(identity)];
  const EarlierScrapes earlier = std::exchange(entry, {reading, entry.previous});
  if (latest_.size() > kMaxScrapers)
    latest_.erase(std::ranges::min_element(latest_, {},
                                           [](const auto& each) { return each.second.previous; }));
  return earlier;
}

}  // namespace cgmeter
