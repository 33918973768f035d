#include "collectors/perf/plan/plan.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace cgmeter {

std::vector<CounterGroup> PerfPlan::all_groups() const {
  std::vector<CounterGroup> all = groups;
  for (const Extra& extra : extras) {
    for (const CounterGroup& group : extra.groups) {
      if (std::ranges::count(all, group) == 0) all.push_back(group);
    }
  }
  return all;
}

std::vector<GroupMetric> PerfPlan::all_metrics() const {
  std::vector<GroupMetric> all = metrics;
  for (const Extra& extra : extras) {
    for (const GroupMetric& metric : extra.metrics) {
      if (std::ranges::count(all, metric.name, &GroupMetric::name) == 0) all.push_back(metric);
    }
  }
  return all;
}

bool PerfPlan::is_unschedulable(const CounterGroup& group) const {
  return std::ranges::count(shortfalls, group, &PerfPlan::Shortfall::unschedulable) > 0;
}

std::string PerfPlan::Shortfall::subject() const {
  if (named_group.empty()) return events;
  return "group " + named_group + (events.empty() ? "" : " (" + events + ")");
}

std::vector<Error> group_by_cause(const std::vector<PerfPlan::Shortfall>& shortfalls) {
  std::map<std::string, std::pair<Error, std::vector<std::string>>> by_cause;
  for (const PerfPlan::Shortfall& shortfall : shortfalls) {
    auto& [why, subjects] = by_cause[shortfall.why.text()];
    why = shortfall.why;
    if (std::ranges::count(subjects, shortfall.subject()) == 0)
      subjects.push_back(shortfall.subject());
  }
  std::vector<Error> errors;
  for (const auto& [text, cause] : by_cause) {
    errors.emplace_back(cause.first).message =
        "not counting " + join(cause.second, ", ") + ": " + cause.first.message;
  }
  return errors;
}

}  // namespace cgmeter
