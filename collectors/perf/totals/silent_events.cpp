#include "collectors/perf/totals/silent_events.h"

#include <algorithm>

#include "base/text.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {
namespace {

using EventNames = std::set<std::string>;

/// The sets of events that the formula adds up, each perhaps with a constant factor.
std::vector<EventNames> addends_of(const Formula& formula) {
  std::vector<EventNames> sums;
  // An entry is nullopt if the operand is anything other than such a sum.
  std::vector<std::optional<EventNames>> stack;
  for (const Formula::Step& step : formula.steps()) {
    if (step.operation == 0) {
      stack.emplace_back(step.event.empty() ? EventNames() : EventNames{step.event});
      continue;
    }
    std::optional<EventNames> right = std::move(stack.back());
    stack.pop_back();
    std::optional<EventNames>& left = stack.back();
    const bool scales = step.operation == '*' && left && right && (left->empty() || right->empty());
    if (left && right && (step.operation == '+' || scales)) {
      left->merge(*right);
      sums.push_back(*left);
    } else {
      left.reset();
    }
  }
  return sums;
}

}  // namespace

SilentEvents::SilentEvents(std::string_view cpuinfo) {
  if (const auto flags = cpuinfo_field(cpuinfo, "flags"))
    trusts_all_zeros_ = std::ranges::count(split_list(*flags, ' '), "hypervisor") == 0;
}

bool SilentEvents::is_silent(const EventSeries& series) const {
  return !trusts_all_zeros_ && series.kind != PmuKind::software && !trusted_.contains(series.event);
}

void SilentEvents::review(EventCounts& counts) {
  const std::vector<EventSeries>& series = counts.catalog->series;
  std::vector<size_t> silent;
  for (size_t i = 0; i < series.size(); ++i) {
    if (is_silent(series[i])) silent.push_back(i);
  }
  for (const auto& [instance, row] : counts.rows) {
    for (const size_t i : silent) {
      if (row.cell(i).total.value > 0) trusted_.insert(series[i].event);
    }
  }
  if (!silent.empty()) trust_addends(*counts.catalog);
  std::erase_if(silent, [&](size_t i) { return !is_silent(series[i]); });

  suspects_.clear();
  for (auto& [instance, row] : counts.rows) {
    for (const size_t i : silent) {
      if (i >= row.cells.size()) break;
      EventCounts::Cell& cell = row.cells[i];
      if (std::exchange(cell.total.running, 0) > 0 && cell.counted)
        suspects_.insert(series[i].event);
    }
  }
}

void SilentEvents::apply(const EventCatalog& catalog, std::vector<EventCounts::Cell>& cells) const {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].total.value == 0 && is_silent(catalog.series[i])) cells[i].total.running = 0;
  }
}

// Trusts the zeros of every event that a formula adds to an event that has counted. Some terms of
// such a sum are correctly 0 forever, such as operations on the widest vectors.
void SilentEvents::trust_addends(const EventCatalog& catalog) {
  for (const GroupMetric& metric : catalog.metrics) {
    for (const EventNames& sum : addends_of(metric.formula)) {
      if (std::ranges::any_of(sum,
                              [&](const std::string& each) { return trusted_.contains(each); })) {
        trusted_.insert(sum.begin(), sum.end());
      }
    }
  }
}

}  // namespace cgmeter
