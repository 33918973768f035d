#include "daemon/http/scrape/scrapers.h"

#include <algorithm>
#include <utility>

namespace cgmeter {

std::optional<Clock::time_point> Scrapers::note_scrape(const Request& request,
                                                       Clock::time_point reading) {
  constexpr size_t kMaxScrapers = 256;
  if (request.header("x-prometheus-scrape-timeout-seconds").empty()) return std::nullopt;
  const std::string_view behind_proxy = request.header("x-forwarded-for");
  std::string identity(behind_proxy.empty() ? request.peer : behind_proxy);
  identity += request.header("user-agent");
  for (const auto& [name, value] : request.query) identity.append(name).append(value);

  const auto [entry, is_new] = latest_.try_emplace(std::hash<std::string>{}(identity), reading);
  if (!is_new) return std::exchange(entry->second, reading);
  if (latest_.size() > kMaxScrapers)
    latest_.erase(
        std::ranges::min_element(latest_, {}, [](const auto& each) { return each.second; }));
  return std::nullopt;
}

}  // namespace cgmeter
