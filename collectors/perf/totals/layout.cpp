#include "collectors/perf/totals/layout.h"

#include <algorithm>

namespace cgmeter {

namespace {

std::set<std::string> events_in(const std::vector<CounterGroup>& groups) {
  std::set<std::string> events;
  for (const CounterGroup& group : groups) {
    for (const CounterGroup::Member& member : group.members) events.insert(member.event);
  }
  return events;
}

}  // namespace

void Layout::update(const PerfPlan& plan, const Topology& topology, Aggregation aggregation,
                    const std::set<int>& restarted) {
  // A series whose CPUs are offline stays, with its total, for as long as its event is wanted.
  const bool same_labels = std::exchange(aggregation_, aggregation) == aggregation;
  const std::set<std::string> events = events_in(plan.all_groups());
  for (PerfSeries& series : series_) {
    series.wanted &=
        same_labels && events.contains(series.event) && topology.is_chosen(series.cpu.number);
  }

  for (const int cpu : restarted) ++cpu_epochs_[cpu];
  has_isolated_cpus_ = !topology.isolated.empty();
  cpu_groups_ = {};
  for (const CounterGroup& group : plan.groups) {
    add_groups(group, plan, topology, cpu_groups_.at(static_cast<size_t>(group.kind)));
  }
  extras_.clear();
  for (const PerfPlan::Extra& extra : plan.extras) {
    CpuGroups& cpu_groups = extras_.emplace_back(Extra{extra}).cpu_groups;
    for (const CounterGroup& group : extra.groups) add_groups(group, plan, topology, cpu_groups);
  }
  const std::set<std::string> common = events_in(plan.groups);
  for (PerfSeries& series : series_) series.extra = !common.contains(series.event);
}

void Layout::add_groups(const CounterGroup& group, const PerfPlan& plan, const Topology& topology,
                        CpuGroups& cpu_groups) {
  CpuGroup common{.group = group, .unschedulable = plan.is_unschedulable(group)};
  common.larger_than_others =
      std::ranges::any_of(plan.all_groups(), [&](const CounterGroup& other) {
        return other.pmu == group.pmu && other.members.size() < group.members.size();
      });
  for (const Cpu& cpu : topology.cpus_of(group.pmu)) {
    CpuGroup cpu_group = common;
    cpu_group.cpu = cpu.number;
    cpu_group.cpu_epoch = cpu_epochs_[cpu.number];
    cpu_group.isolated = topology.isolated.contains(cpu.number);
    for (const CounterGroup::Member& member : group.members) {
      const bool silent = cpu_group.slots.empty() && group.silent_leader;
      cpu_group.slots.push_back(silent ? kNoSlot : slot_for(group, member.event, cpu));
    }
    cpu_groups.push_back(std::make_shared<const CpuGroup>(std::move(cpu_group)));
  }
}

Slot Layout::slot_for(const CounterGroup& group, const std::string& event, const Cpu& cpu) {
  const bool uncore = group.kind == PmuKind::uncore;
  LabelSet labels = aggregation_labels(cpu, uncore ? Aggregation::socket : aggregation_);
  labels.add("event", event);
  if (uncore) labels.add("pmu", group.pmu);

  const size_t index =
      series_index_.try_emplace({uncore, labels.key()}, series_.size()).first->second;
  if (index == series_.size()) series_.push_back({{event, group.kind, cpu, labels}});
  PerfSeries& series = series_[index];
  series.wanted = true;
  series.kind = group.kind;
  const auto [slot, is_new] = slots_.try_emplace({index, group.pmu}, slots_.size());
  if (is_new) series.slots.push_back(slot->second);
  return slot->second;
}

}  // namespace cgmeter
