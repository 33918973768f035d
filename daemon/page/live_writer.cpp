#include "daemon/page/live_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/version.h"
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
  for (const std::string_view cause : kBlockedCauseNames)
    keys.push_back(fmt::format("blocked:{}", cause));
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
  for (size_t cause = 0; cause < kBlockedCauseNames.size(); ++cause)
    values.push_back(row.blocked_threads ? Measure(row.blocked_threads->at(cause)) : std::nullopt);
  for (const EventRate& event : row.events)
    values.insert(values.end(), {event.per_second, event.coverage});
  values.insert(values.end(), row.formulas.begin(), row.formulas.end());
  while (!values.empty() && !values.back()) values.pop_back();
  return values;
}

nlohmann::ordered_json live_metric(const GroupMetric& metric) {
  return {{"group", to_valid_utf8(metric.group)},
          {"name", metric.name},
          {"unit", metric.unit},
          {"description", metric.description}};
}

nlohmann::ordered_json live_event(const EventCatalog::Event& event) {
  const char* kind = "software";
  if (event.kind == PmuKind::core) kind = "core";
  if (event.kind == PmuKind::uncore) kind = "uncore";
  return {{"name", to_valid_utf8(event.name)}, {"kind", kind}, {"counted", event.kind.has_value()}};
}

std::string_view live_kind(SubjectKind kind) {
  if (kind == SubjectKind::root) return "host";
  if (kind == SubjectKind::container) return "container";
  return kind == SubjectKind::pod ? "pod" : "cgroup";
}

/// An object's JSON without its closing brace, so that a member that is written by hand can follow.
std::string left_open(const nlohmann::ordered_json& object) {
  std::string json = object.dump();
  json.pop_back();
  return json;
}

/// Strips "namespace/pod/" or "namespace/" from the culprit's name, if the victim is in the same
/// pod or namespace.
std::string_view name_beside(std::string_view culprit, const Identity& victim) {
  for (const std::string& shared : {victim.pod_name() + '/', victim.pod_namespace + '/'}) {
    if (!victim.pod.empty() && culprit.starts_with(shared)) return culprit.substr(shared.size());
  }
  return culprit;
}

/// The "held back by" cell of a table. Names the culprit that caused more than half of the worst
/// holdup, with that culprit's share. Without such a culprit, names the holdup's cause, with the
/// whole holdup's share.
nlohmann::ordered_json held_back_by(const Verdict& verdict) {
  const Holdup& holdup = verdict.holdups.front();
  const bool has_majority_culprit =
      !holdup.culprits.empty() && holdup.culprits.front().share > holdup.share.value_or(1) / 2;
  const auto share = has_majority_culprit ? holdup.culprits.front().share : holdup.share;
  nlohmann::ordered_json json{
      {"name", to_valid_utf8(has_majority_culprit
                                 ? name_beside(holdup.culprits.front().name, *verdict.identity)
                                 : reason_title(holdup.reason))}};
  if (share) json["share"] = *share;
  return json;
}

/// `pod` and `verdict` may be null.
std::string live_row(const RateRow& row, const RateRow* pod, const Verdict* verdict) {
  const Identity& cgroup = *row.identity;
  nlohmann::ordered_json json;
  const auto add_text = [&](const char* key, std::string_view text) {
    if (!text.empty()) json[key] = to_valid_utf8(text);
  };
  const auto add_number = [&](const char* key, Measure value) {
    if (value) json[key] = *value;
  };
  add_text("id", cgroup.id);
  add_text("kind", live_kind(cgroup.kind));
  add_text("name", cgroup.name);
  if (row.gone) json["gone"] = true;
  if (cgroup.is_sandbox) json["sandbox"] = true;
  if (row.is_sum) json["summed"] = true;
  if (row.is_workload) {
    add_text("workloadKind", workload_kind_name(cgroup.workload_kind));
    add_text("workload", cgroup.workload);
  }
  if (verdict != nullptr) json["verdict"] = verdict_as_json(*verdict);
  if (verdict != nullptr && !verdict->holdups.empty()) json["heldBackBy"] = held_back_by(*verdict);
  add_text("image", cgroup.image);
  add_text("container", cgroup.container);
  add_text("pod", cgroup.pod);
  add_text("namespace", cgroup.pod_namespace);
  if (pod != nullptr) add_text("podId", pod->identity->id);
  add_number("started", row.start_time);
  add_number("oomKills", row.oom_kills);
  if (!row.oom_kills && row.least_oom_kills > 0) add_number("leastOomKills", row.least_oom_kills);
  if (row.gone) {
    add_number("cpuSeconds", row.cpu_seconds);
    add_number("memoryPeak", row.memory_peak);
  }
  // nlohmann_json would write 17 digits of each value.
  std::vector<std::string> values;
  for (const Measure& value : page_values(row, verdict))
    values.push_back(value ? fmt::format("{:.7g}", *value) : "null");
  return fmt::format(R"({},"values":[{}]}})", left_open(json), fmt::join(values, ","));
}

}  // namespace

BodySource live_body(const Interval& interval, std::vector<Verdict> verdicts,
                     const PageSource& source) {
  const EventCatalog& catalog = *interval.later().events()->catalog;
  std::vector<GroupMetric> formulas = catalog.metrics;
  std::ranges::copy(catalog.implied_metrics, std::back_inserter(formulas));
  const auto time = interval.later().monotonic_time().time_since_epoch();
  nlohmann::ordered_json head{
      {"host", to_valid_utf8(source.host)},
      {"version", version()},
      {"run", source.run},
      {"collectors", source.collectors},
      {"milliseconds", std::chrono::ceil<std::chrono::milliseconds>(time).count()},
      {"keys", page_keys(catalog, formulas)},
      {"events", nlohmann::ordered_json::array()},
      {"metrics", nlohmann::ordered_json::array()}};
  for (const EventCatalog::Event& event : catalog.events)
    head["events"].push_back(live_event(event));
  for (const GroupMetric& metric : formulas) head["metrics"].push_back(live_metric(metric));

  std::unordered_map<const Identity*, Verdict> by_workload;
  for (Verdict& verdict : verdicts) {
    const Identity* workload = verdict.identity.get();
    by_workload.emplace(workload, std::move(verdict));
  }
  std::vector<RateRow> rows = rate_rows(interval);
  const size_t count = rows.size();
  auto row_at = [rows = std::move(rows), by_workload = std::move(by_workload)](size_t index) {
    const RateRow& row = rows[index];
    const auto verdict = by_workload.find(row.identity.get());
    return live_row(row, row.pod ? &rows[*row.pod] : nullptr,
                    verdict != by_workload.end() ? &verdict->second : nullptr);
  };
  return list_body(left_open(head) + R"(,"cgroups":[)", count, std::move(row_at), "]}\n");
}

}  // namespace cgmeter
