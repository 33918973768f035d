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
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {
namespace {

/// The keys are those of the page's columns and charts.
constexpr auto kPageMeasures = std::to_array<std::pair<std::string_view, Measure RateRow::*>>({
    {"cpu", &RateRow::cpus},
    {"system", &RateRow::system_cpus},
    {"cpuLimit", &RateRow::cpu_limit},
    {"throttled", &RateRow::throttled},
    {"cpuWait", &RateRow::cpu_pressure},
    {"memoryWait", &RateRow::memory_pressure},
    {"ioWait", &RateRow::io_pressure},
    {"memory", &RateRow::working_set},
    {"cache", &RateRow::page_cache},
    {"memoryLimit", &RateRow::memory_limit},
    {"memoryShare", &RateRow::memory_share},
    {"read", &RateRow::read},
    {"written", &RateRow::written},
    {"received", &RateRow::received},
    {"sent", &RateRow::sent},
});

/// Names the values of page_values(), in the same order.
std::vector<std::string> page_keys(const EventCatalog& catalog,
                                   std::span<const GroupMetric> metrics) {
  std::vector<std::string> keys{"heldBack"};
  for (const auto& [key, field] : kPageMeasures) keys.emplace_back(key);
  for (const std::string_view cause : kWaitCauseNames)
    keys.push_back(fmt::format("wait:{}", cause));
  for (const EventCatalog::Event& event : catalog.events) {
    keys.push_back("rate:" + to_valid_utf8(event.name));
    keys.push_back("coverage:" + to_valid_utf8(event.name));
  }
  for (const GroupMetric& metric : metrics) keys.push_back("metric:" + metric.name);
  return keys;
}

std::vector<Measure> page_values(const RateRow& row, const Verdict* verdict) {
  std::vector<Measure> values{verdict != nullptr ? Measure(verdict->rank()) : std::nullopt};
  for (const auto& [key, field] : kPageMeasures) values.push_back(row.*field);
  for (size_t cause = 0; cause < kWaitCauseNames.size(); ++cause)
    values.push_back(row.waiting_threads ? Measure(row.waiting_threads->at(cause)) : std::nullopt);
  for (const EventRate& event : row.events)
    values.insert(values.end(), {event.per_second, event.coverage});
  values.insert(values.end(), row.formulas.begin(), row.formulas.end());
  while (!values.empty() && !values.back()) values.pop_back();
  return values;
}

nlohmann::json live_metric(const GroupMetric& metric) {
  return {{"group", to_valid_utf8(metric.group)},
          {"name", metric.name},
          {"unit", metric.unit},
          {"description", metric.description}};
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

std::string_view live_kind(SubjectKind kind) {
  if (kind == SubjectKind::root) return "host";
  if (kind == SubjectKind::container) return "container";
  return kind == SubjectKind::pod ? "pod" : "cgroup";
}

void append_number_member(std::string& json, std::string_view key, Measure value) {
  if (value) fmt::format_to(std::back_inserter(json), R"("{}":{},)", key, *value);
}

void append_text_member(std::string& json, std::string_view key, std::string_view text) {
  if (text.empty()) return;
  fmt::format_to(std::back_inserter(json), R"("{}":{},)", key,
                 nlohmann::json(to_valid_utf8(text)).dump());
}

}  // namespace

LiveWriter::LiveWriter(const Interval& interval, std::vector<Verdict> verdicts,
                       const PageSource& source)
    : head_("{") {
  const EventCatalog& catalog = *interval.later().events()->catalog;
  const std::vector<GroupMetric> formulas = page_metrics(catalog);
  rows_ = rate_rows(interval, formulas);
  for (Verdict& verdict : verdicts) {
    const Identity* workload = verdict.identity.get();
    verdicts_.emplace(workload, std::move(verdict));
  }
  nlohmann::json events = nlohmann::json::array();
  for (const EventCatalog::Event& event : catalog.events) events.push_back(live_event(event));
  nlohmann::json metrics = nlohmann::json::array();
  for (const GroupMetric& metric : formulas) metrics.push_back(live_metric(metric));

  append_text_member(head_, "host", source.host);
  append_text_member(head_, "version", version());
  append_text_member(head_, "run", source.run);
  const auto time = interval.later().monotonic_time().time_since_epoch();
  head_ += fmt::format(
      R"("collectors":{},"milliseconds":{},"keys":{},"events":{},"metrics":{},"cgroups":[)",
      nlohmann::json(source.collectors).dump(),
      std::chrono::ceil<std::chrono::milliseconds>(time).count(),
      nlohmann::json(page_keys(catalog, formulas)).dump(), events.dump(), metrics.dump());
}

std::string_view LiveWriter::next() {
  constexpr size_t kPieceBytes = size_t{64} << 10;
  if (finished_) return {};
  piece_.assign(std::exchange(head_, {}));
  for (; next_row_ < rows_.size() && piece_.size() < kPieceBytes; ++next_row_) {
    piece_ += next_row_ > 0 ? ",\n" : "\n";
    write_row(rows_[next_row_]);
  }
  finished_ = next_row_ == rows_.size();
  if (finished_) piece_ += "]}\n";
  return piece_;
}

void LiveWriter::write_row(const RateRow& row) {
  const Identity& cgroup = *row.identity;
  const auto found = verdicts_.find(&cgroup);
  const Verdict* verdict = found != verdicts_.end() ? &found->second : nullptr;
  piece_ += '{';
  append_text_member(piece_, "id", cgroup.id);
  append_text_member(piece_, "kind", live_kind(cgroup.kind));
  append_text_member(piece_, "name", cgroup.name);
  if (row.gone) piece_ += R"("gone":true,)";
  if (row.is_sum) piece_ += R"("summed":true,)";
  if (row.is_workload) {
    append_text_member(piece_, "workloadKind", workload_kind_name(cgroup.workload_kind));
    append_text_member(piece_, "workload", cgroup.workload);
  }
  if (verdict != nullptr) piece_ += R"("verdict":)" + verdict_as_json(*verdict).dump() + ',';
  append_text_member(piece_, "image", cgroup.image);
  append_text_member(piece_, "container", cgroup.container);
  append_text_member(piece_, "pod", cgroup.pod);
  append_text_member(piece_, "namespace", cgroup.pod_namespace);
  if (row.pod) append_text_member(piece_, "podId", rows_[*row.pod].identity->id);
  append_number_member(piece_, "started", row.start_time);
  append_number_member(piece_, "oomKills", row.oom_kills);
  if (row.gone) {
    append_number_member(piece_, "cpuSeconds", row.cpu_seconds);
    append_number_member(piece_, "memoryPeak", row.memory_peak);
  }
  piece_ += R"("values":[)";
  for (const Measure& value : page_values(row, verdict)) {
    if (piece_.back() != '[') piece_ += ',';
    piece_ += value ? fmt::format("{:.7g}", *value) : "null";
  }
  piece_ += "]}";
}

}  // namespace cgmeter
