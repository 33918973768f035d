#include "daemon/page/live_table.h"

#include <algorithm>

#include "metrics/families.h"

namespace cgmeter {
namespace {

struct PageStatistic {
  std::string_view name;  ///< as in assets/measures.js
  const Family* family;
};

constexpr auto kPageStatistics = std::to_array<PageStatistic>({
    {"started", &kStartTime},
    {"cpu", &kCpuUsage},
    {"system", &kCpuSystem},
    {"quota", &kCpuQuota},
    {"period", &kCpuPeriod},
    {"periods", &kCfsPeriods},
    {"throttledPeriods", &kCfsThrottledPeriods},
    {"cpuWait", &kCpuPressure},
    {"memoryWait", &kMemoryPressure},
    {"ioWait", &kIoPressure},
    {"memory", &kWorkingSet},
    {"cache", &kMemoryCache},
    {"memoryLimit", &kMemoryLimit},
    {"oomKills", &kOomKills},
    {"read", &kDiskBytesRead},
    {"written", &kDiskBytesWritten},
    {"received", &kReceivedBytes},
    {"sent", &kSentBytes},
});

}  // namespace

LiveTable::LiveTable(const Reading& reading)
    : counts_(reading.events()), statistics_(kPageStatistics.size() * reading.subjects().size()) {
  for (size_t column = 0; column < kPageStatistics.size(); ++column) {
    const Family& family = *kPageStatistics.at(column).family;
    for (const Sample& sample : reading.samples(family)) {
      Cell& cell = statistics_[sample.subject * kPageStatistics.size() + column];
      cell = cell.value_or(0) + sample_value(family, sample);
    }
  }
  const auto& events = counts_->catalog->events;
  for (const EventSeries& series : counts_->catalog->series) {
    const auto event = std::ranges::find(events, series.event, &EventCatalog::Event::name);
    event_by_series_.push_back(static_cast<size_t>(event - events.begin()));
  }
}

std::vector<std::string_view> LiveTable::statistic_names() {
  std::vector<std::string_view> names;
  names.reserve(kPageStatistics.size());
  for (const PageStatistic& statistic : kPageStatistics) names.push_back(statistic.name);
  return names;
}

std::span<const LiveTable::Cell> LiveTable::statistics(size_t subject) const {
  return std::span(statistics_).subspan(subject * kPageStatistics.size(), kPageStatistics.size());
}

std::vector<LiveTable::EventCells> LiveTable::events(const Identity& cgroup) const {
  std::vector<EventCells> events(counts_->catalog->events.size());
  const auto& cells = counts_->row(cgroup.instance).cells;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].counted) continue;
    auto& [count, enabled, running, lowest_ratio] = events.at(event_by_series_[i]);
    const Count& total = cells[i].total;
    count = count.value_or(0) + static_cast<double>(total.value);
    const PmuKind kind = counts_->catalog->series[i].kind;
    if (kind == PmuKind::uncore) lowest_ratio = std::min(lowest_ratio.value_or(1), cells[i].ratio);
    if (kind != PmuKind::core) continue;
    enabled = enabled.value_or(0) + static_cast<double>(total.enabled) / 1e9;
    running = running.value_or(0) + static_cast<double>(total.running) / 1e9;
  }
  return events;
}

}  // namespace cgmeter
