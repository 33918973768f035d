#include "daemon/page/live_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "base/text.h"
#include "base/version.h"
#include "config/named_groups.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

/// In the unit of its family; nothing if the reading has no such sample.
using Cell = std::optional<double>;
/// The count; a core event's enabled and running seconds; an uncore event's lowest ratio.
using EventCells = std::array<Cell, 4>;

struct PageStatistic {
  std::string_view name;  ///< as in assets/measures.js
  const Family* family;
  LabelSet labels;  ///< of the one sample to take; empty for the sum of all
};

const auto kPageStatistics = std::to_array<PageStatistic>({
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
    {"memoryPeak", &kMemoryPeak},
    {"oomKills", &kOomKills},
    {"read", &kDiskBytesRead},
    {"written", &kDiskBytesWritten},
    {"received", &kReceivedBytes},
    {"sent", &kSentBytes},
    {"ownLimitWait", &kCpuWait, {{"cause", "own_limit"}}},
    {"parentLimitWait", &kCpuWait, {{"cause", "parent_limit"}}},
    {"neighborWait", &kCpuWait, {{"cause", "neighbor"}}},
    {"selfWait", &kCpuWait, {{"cause", "self"}}},
    {"systemWait", &kCpuWait, {{"cause", "system"}}},
    {"idleWait", &kCpuWait, {{"cause", "idle"}}},
    {"unknownWait", &kCpuWait, {{"cause", "unknown"}}},
});

std::vector<Cell> sum_statistics(const Reading& reading) {
  std::vector<Cell> cells(kPageStatistics.size() * reading.subjects().size());
  for (size_t column = 0; column < kPageStatistics.size(); ++column) {
    const auto& [name, family, labels] = kPageStatistics.at(column);
    for (const Sample& sample : reading.samples(*family)) {
      Cell& cell = cells[sample.subject * kPageStatistics.size() + column];
      const bool counts = labels.empty() || labels == reading.label_sets()[sample.labels];
      cell = cell.value_or(0) + (counts ? sample_value(*family, sample) : 0);
    }
  }
  return cells;
}

/// One entry for each event in the catalog.
std::vector<EventCells> sum_events(const EventCounts& counts, uint64_t instance,
                                   const std::vector<size_t>& event_by_series) {
  std::vector<EventCells> events(counts.catalog->events.size());
  const auto& cells = counts.row(instance).cells;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].counted) continue;
    auto& [count, enabled, running, lowest_ratio] = events.at(event_by_series[i]);
    const Count& total = cells[i].total;
    count = count.value_or(0) + static_cast<double>(total.value);
    const PmuKind kind = counts.catalog->series[i].kind;
    if (kind == PmuKind::uncore) lowest_ratio = std::min(lowest_ratio.value_or(1), cells[i].ratio);
    if (kind != PmuKind::core) continue;
    enabled = enabled.value_or(0) + static_cast<double>(total.enabled) / 1e9;
    running = running.value_or(0) + static_cast<double>(total.running) / 1e9;
  }
  return events;
}

nlohmann::json live_metric(const GroupMetric& metric) {
  nlohmann::json steps = nlohmann::json::array();
  for (const Formula::Step& step : metric.formula.steps()) {
    if (step.operation != 0) {
      steps.push_back({{"operation", std::string(1, step.operation)}});
    } else if (!step.event.empty()) {
      steps.push_back({{"event", step.event}});
    } else {
      steps.push_back({{"number", step.number}});
    }
  }
  return {{"group", to_valid_utf8(metric.group)},
          {"name", metric.name},
          {"unit", metric.unit},
          {"description", metric.description},
          {"steps", std::move(steps)}};
}

nlohmann::json live_event(const EventCatalog::Event& event) {
  const char* kind = "software";
  if (event.kind == PmuKind::core) kind = "core";
  if (event.kind == PmuKind::uncore) kind = "uncore";
  return {{"name", to_valid_utf8(event.name)}, {"kind", kind}, {"counted", event.kind.has_value()}};
}

/// The default events match the group "ipc", so its formulas are shown even if it is not selected.
std::vector<GroupMetric> page_metrics(const EventCatalog& catalog) {
  static const std::vector<GroupMetric> kIpcMetrics =
      load_named_groups("", {"ipc"}).front().variants.back().metrics;
  const auto is_counted = [&](const std::string& name) {
    return std::ranges::any_of(catalog.events, [&](const EventCatalog::Event& event) {
      return event.kind && to_lower(event.name) == name;
    });
  };
  std::vector<GroupMetric> metrics = catalog.metrics;
  for (const GroupMetric& metric : kIpcMetrics) {
    const bool is_new = std::ranges::count(metrics, metric.name, &GroupMetric::name) == 0;
    if (is_new && std::ranges::all_of(metric.formula.events(), is_counted))
      metrics.push_back(metric);
  }
  return metrics;
}

std::string live_verdict(const Verdict& verdict) {
  nlohmann::json holdups = nlohmann::json::array();
  for (const Holdup& holdup : verdict.holdups) {
    nlohmann::json parties = nlohmann::json::array();
    for (const Party& party : holdup.culprits.empty() ? holdup.suspects : holdup.culprits)
      parties.push_back({{"name", to_valid_utf8(party.name)}, {"id", to_valid_utf8(party.id)}});
    holdups.push_back({{"title", reason_title(holdup.reason)},
                       {"rank", holdup.rank()},
                       {"summary", to_valid_utf8(holdup.summary)},
                       {"evidence", to_valid_utf8(join(holdup.evidence, " "))},
                       {"fix", to_valid_utf8(holdup.remedy)},
                       {holdup.culprits.empty() ? "suspects" : "culprits", std::move(parties)}});
    if (holdup.share) holdups.back()["share"] = *holdup.share;
  }
  return nlohmann::json{{"holdups", std::move(holdups)}, {"unseen", verdict.unseen}}.dump();
}

std::string_view live_kind(SubjectKind kind) {
  if (kind == SubjectKind::root) return "host";
  if (kind == SubjectKind::container) return "container";
  return kind == SubjectKind::pod ? "pod" : "cgroup";
}

/// Leaves out the empty cells at the end.
void append_cells(std::string& json, std::span<const Cell> cells) {
  while (!cells.empty() && !cells.back()) cells = cells.first(cells.size() - 1);
  json += '[';
  for (const Cell& cell : cells) {
    if (json.back() != '[') json += ',';
    if (cell) {
      fmt::format_to(std::back_inserter(json), "{}", *cell);
    } else {
      json += "null";
    }
  }
  json += ']';
}

void append_text_member(std::string& json, std::string_view key, std::string_view text) {
  if (text.empty()) return;
  fmt::format_to(std::back_inserter(json), R"("{}":{},)", key,
                 nlohmann::json(to_valid_utf8(text)).dump());
}

}  // namespace

LiveWriter::LiveWriter(std::shared_ptr<const Reading> reading, const std::vector<Verdict>& verdicts,
                       const Origin& origin)
    : reading_(std::move(reading)), statistics_(sum_statistics(*reading_)), head_("{") {
  for (const Verdict& verdict : verdicts) verdicts_[verdict.identity.get()] = live_verdict(verdict);
  const EventCatalog& catalog = *reading_->events()->catalog;
  for (const EventSeries& series : catalog.series) {
    const auto event = std::ranges::find(catalog.events, series.event, &EventCatalog::Event::name);
    event_by_series_.push_back(static_cast<size_t>(event - catalog.events.begin()));
  }
  nlohmann::json names = nlohmann::json::array();
  for (const PageStatistic& statistic : kPageStatistics) names.push_back(statistic.name);
  nlohmann::json events = nlohmann::json::array();
  for (const EventCatalog::Event& event : catalog.events) events.push_back(live_event(event));
  nlohmann::json metrics = nlohmann::json::array();
  for (const GroupMetric& metric : page_metrics(catalog)) metrics.push_back(live_metric(metric));

  append_text_member(head_, "host", origin.host);
  append_text_member(head_, "version", version());
  append_text_member(head_, "run", origin.run);
  head_ += R"("collectors":)" + nlohmann::json(origin.collectors).dump() + ',';
  head_ += fmt::format(
      R"("seconds":{},"statistics":{},"events":{},"metrics":{},"cgroups":[)",
      std::chrono::duration<double>(reading_->monotonic_time().time_since_epoch()).count(),
      names.dump(), events.dump(), metrics.dump());
}

std::string_view LiveWriter::next() {
  constexpr size_t kPieceBytes = size_t{64} << 10;
  if (finished_) return {};
  piece_.assign(std::exchange(head_, {}));
  const size_t subjects = reading_->subjects().size();
  while (next_subject_ < subjects && piece_.size() < kPieceBytes) write_cgroup(next_subject_++);
  finished_ = next_subject_ == subjects;
  if (finished_) piece_ += "]}\n";
  return piece_;
}

void LiveWriter::write_cgroup(size_t index) {
  const Identity& subject = *reading_->subjects()[index].identity;
  if (subject.kind == SubjectKind::machine) return;

  piece_ += std::exchange(any_written_, true) ? ",\n{" : "\n{";
  append_text_member(piece_, "id", subject.id);
  append_text_member(piece_, "kind", live_kind(subject.kind));
  append_text_member(piece_, "name", subject.name);
  if (reading_->subjects()[index].gone) piece_ += R"("gone":true,)";
  if (reading_->subjects()[index].is_workload) {
    append_text_member(piece_, "workloadKind", workload_kind_name(subject.workload_kind));
    append_text_member(piece_, "workload", subject.workload);
  }
  if (const auto verdict = verdicts_.find(&subject); verdict != verdicts_.end())
    piece_ += R"("verdict":)" + verdict->second + ',';
  append_text_member(piece_, "image", subject.image);
  append_text_member(piece_, "container", subject.container);
  append_text_member(piece_, "pod", subject.pod);
  append_text_member(piece_, "namespace", subject.pod_namespace);
  fmt::format_to(std::back_inserter(piece_), R"("instance":{},"statistics":)", subject.instance);
  const size_t columns = kPageStatistics.size();
  append_cells(piece_, std::span(statistics_).subspan(index * columns, columns));
  piece_ += R"(,"events":[)";
  for (const auto& event : sum_events(*reading_->events(), subject.instance, event_by_series_)) {
    if (piece_.back() != '[') piece_ += ',';
    append_cells(piece_, event);
  }
  piece_ += "]}";
}

}  // namespace cgmeter
