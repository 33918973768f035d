#include "collectors/perf/layout.h"

#include <algorithm>

namespace cgmeter {

size_t count_events(const Sites& sites) {
  size_t count = 0;
  for (const auto& site : sites) count += site->slots.size();
  return count;
}

void Layout::update(const PerfPlan& plan, const Topology& topology, Aggregation aggregation,
                    const std::set<int>& restarted) {
  // A series whose CPUs are offline stays, with its total, for as long as its event is wanted.
  const bool same_labels = std::exchange(aggregation_, aggregation) == aggregation;
  std::set<std::string> events;
  for (const CounterGroup& group : plan.groups) {
    for (const CounterGroup::Member& member : group.members) events.insert(member.event);
  }
  for (PerfSeries& series : series_) series.wanted &= same_labels && events.contains(series.event);

  std::multimap<int, std::shared_ptr<const Site>> reusable;
  for (Sites& sites : sites_) {
    for (auto& site : std::exchange(sites, {})) {
      if (!restarted.contains(site->cpu)) reusable.emplace(site->cpu, site);
    }
  }
  for (const CounterGroup& group : plan.groups) {
    for (const Cpu& cpu : topology.cpus_of(group.pmu)) {
      Site site{group, cpu.number, {}};
      for (const CounterGroup::Member& member : group.members) {
        site.slots.push_back(slot_for(group, member.event, cpu));
      }
      const auto [first, last] = reusable.equal_range(cpu.number);
      const auto same = std::find_if(first, last, [&](auto& old) { return *old.second == site; });
      sites_.at(static_cast<size_t>(group.kind))
          .push_back(same != last ? same->second : std::make_shared<const Site>(std::move(site)));
    }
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
