#include "daemon/page/live_view.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace cgmeter {
namespace {

/// Verdicts cover `window`, however many browsers are polling. A reading older than max_age says
/// little about the current state.
constexpr History::Limits kPageHistoryLimits{.window = std::chrono::seconds(5),
                                             .max_age = std::chrono::seconds(60),
                                             .max_readings = 10,
                                             .max_bytes = size_t{2} << 20};

std::vector<const Family*> page_families() {
  std::vector<const Family*> families = verdict_families();
  for (const Family* family : rate_families()) {
    if (std::ranges::count(families, family) == 0) families.push_back(family);
  }
  return families;
}

PageSource page_source(const CollectorSet& collectors) {
  utsname names{};
  ::uname(&names);
  return {static_cast<const char*>(names.nodename),
          fmt::format("{}-{}", ::getpid(), Clock::now().time_since_epoch().count()),
          {collectors.begin(), collectors.end()}};
}

}  // namespace

LiveView::LiveView(const Settings& settings)
    : source_(page_source(settings.collectors)),
      max_culprits_(settings.sched.neighbors),
      history_(page_families(), kPageHistoryLimits) {}

BodySource LiveView::next(const Reading& reading, std::optional<uint64_t> since) {
  using std::chrono::milliseconds;
  const auto now = std::chrono::ceil<milliseconds>(Clock::now().time_since_epoch());
  const bool has_rates = since && std::cmp_less_equal(*since, now.count());
  history_.expire(reading.monotonic_time());
  BodySource live =
      live_body(has_rates ? history_.since(Clock::time_point(milliseconds(*since)), reading)
                          : Interval(nullptr, reading),
                judge(history_.up_to(reading), max_culprits_), source_);
  history_.add(reading);
  return live;
}

std::string processes_json(const std::vector<WorkloadTasks::Process>& processes) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const auto& [pid, name, cpu_seconds] : processes)
    list.push_back({{"pid", pid}, {"name", to_valid_utf8(name)}, {"cpu_seconds", cpu_seconds}});
  const std::chrono::duration<double> now = Clock::now().time_since_epoch();
  return nlohmann::ordered_json{{"seconds", now.count()}, {"processes", list}}.dump() + '\n';
}

}  // namespace cgmeter
