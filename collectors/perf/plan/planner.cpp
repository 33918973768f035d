#include "collectors/perf/plan/planner.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "collectors/perf/names/resolve.h"
#include "collectors/perf/names/tracepoints.h"
#include "collectors/perf/plan/grouping.h"
#include "collectors/perf/plan/refusals.h"
#include "collectors/perf/plan/trial.h"

namespace cgmeter {
namespace {

using Shortfall = PerfPlan::Shortfall;

BadInput two_meanings(const std::string& event) {
  return BadInput(fmt::format("two different events are both called '{}'", event));
}

class Planner {
 public:
  Planner(const Topology& topology, const Paths& paths, PerfKernel* kernel,
          const Replanning& replanning)
      : topology_(topology), paths_(paths), replanning_(replanning), tracepoints_(paths) {
    if (kernel != nullptr) trial_.emplace(*kernel, topology);
  }

  /// Reserves room within kMaxEvents for the events that the request names, so that a tracepoint
  /// pattern earlier in the request can't use that room up.
  void reserve(const PerfRequest& request) {
    for (const PerfRequest::List& list : request.lists) reserve(list.sets, listed_);
    for (const NamedGroup& group : request.groups) {
      const auto first = std::ranges::find_if(
          group.variants, [&](const auto& variant) { return variant.matches_cpu(this_cpu_id()); });
      if (first != group.variants.end()) reserve(first->events, in_groups_);
    }
  }

  void add(const PerfRequest::List& list) {
    Outcome outcome = located(list.place, [&] { return attempt(list.sets); });
    for (Shortfall& shortfall : outcome.shortfalls) {
      shortfall.by_default = list.origin == PerfRequest::Origin::defaults;
    }
    accept(std::move(outcome));
    if (list.origin == PerfRequest::Origin::defaults) default_candidates_ = candidates_.size();
  }

  void add(const NamedGroup& group) {
    const std::string& cpu = this_cpu_id();
    Shortfall shortfall{
        Shortfall::no_variant,
        "",
        {0, "there is no variant for this CPU, " + cpu, "see docs/reference/groups.md"}};
    for (const NamedGroup::Variant& variant : group.variants) {
      if (!variant.matches_cpu(cpu)) continue;
      Outcome outcome = located("group " + group.name, [&] { return attempt(variant.events); });
      // Exceeding the limit here is a shortfall and not BadInput: variants differ in size, so
      // whether a named group fits depends on the host.
      if (plan_.events.size() <= kMaxEvents && names_with(outcome).size() > kMaxEvents) {
        outcome.shortfalls.push_back({Shortfall::too_large, "", no_room("its events")});
      }
      if (outcome.shortfalls.empty()) {
        plan_.metrics.insert(plan_.metrics.end(), variant.metrics.begin(), variant.metrics.end());
        accept(std::move(outcome));
        return;
      }
      shortfall = outcome.shortfalls.front();
    }
    shortfall.named_group = group.name;
    plan_.shortfalls.push_back(shortfall);
  }

  /// Makes this planner omit the events that `common` has already planned for all cgroups.
  void plan_beside(const Planner& common) {
    counted_ = common.counted_;
    // A software event is omitted even if `common` counts it in a hardware group.
    for (const auto& [key, encoding] : common.counted_) {
      if (encoding.kind == PmuKind::software) counted_[{key.first, "software"}] = encoding;
    }
  }

  PerfPlan finish() {
    if (plan_.events.size() > kMaxEvents) {
      throw BadInput(
          fmt::format("{} events are more than the limit of {}", plan_.events.size(), kMaxEvents));
    }
    const std::vector<size_t> starved = never_running(candidates_);
    // An event that is in several groups is counted in the first group that passed its trial run.
    // Software groups are taken first: a software event is exact there, but would be multiplexed in
    // a hardware group.
    for (const CounterGroup& group : candidates_) {
      if (group.kind == PmuKind::software) keep(group);
    }
    for (size_t i = 0; i < candidates_.size(); ++i) {
      if (std::ranges::count(starved, i) == 0) keep(candidates_[i]);
    }
    for (const size_t i : starved) {
      if (!keep(candidates_[i])) continue;
      plan_.shortfalls.push_back(
          {Shortfall::never_runs,
           candidates_[i].title(),
           {0, "never got counters in a trial run, and is not measured until it passes another",
            "Make the group smaller, or free a counter: the NMI watchdog (kernel.nmi_watchdog) "
            "pins one"},
           i < default_candidates_});
      plan_.shortfalls.back().unschedulable = plan_.groups.back();
    }
    return std::move(plan_);
  }

 private:
  struct Outcome {
    std::vector<std::string> events;
    std::vector<CounterGroup> groups;
    std::vector<Shortfall> shortfalls;
  };

  static void reserve(const std::vector<EventSet>& sets, std::set<std::string>& names) {
    for (const EventSet& set : sets) {
      for (const EventSpec& event : set.events) names.insert(event.name);
    }
  }

  static Error no_room(const std::string& what) {
    return {0, fmt::format("the limit of {} events leaves no room for {}", kMaxEvents, what),
            "ask for fewer"};
  }

  std::vector<size_t> never_running(const std::vector<CounterGroup>& groups) {
    if (!trial_) return {};
    return trial_->never_running(groups, replanning_.running, replanning_.while_waiting);
  }

  /// Cached, because before Linux 5.19, reading cpuinfo interrupts every x86 CPU.
  const std::string& this_cpu_id() {
    if (cpu_id_.empty())
      cpu_id_ = cpu_id(read_file(join_path(paths_.procfs, "cpuinfo")).or_absent().value_or(""));
    return cpu_id_;
  }

  /// The events that the plan will have if it accepts `outcome`, and no further named group.
  std::set<std::string> names_with(const Outcome& outcome) const {
    std::set<std::string> names = listed_;
    names.insert(plan_.events.begin(), plan_.events.end());
    names.insert(outcome.events.begin(), outcome.events.end());
    return names;
  }

  Outcome attempt(const std::vector<EventSet>& sets) {
    Outcome outcome;
    std::vector<size_t> unbraced;  // indexes in outcome.groups
    for (const EventSet& written : sets) {
      const EventSet set{expand(written, outcome), written.braced};
      if (set.braced) {
        add_groups(set, outcome);
        continue;
      }
      const size_t first = outcome.groups.size();
      for (const EventSpec& event : set.events) add_groups({{event}}, outcome);
      for (size_t i = first; i < outcome.groups.size(); ++i) unbraced.push_back(i);
    }
    if (trial_) share_leaders(outcome.groups, unbraced, *trial_);
    add_supplied_leaders(outcome);
    return outcome;
  }

  /// The set's events, with each tracepoint's name or pattern replaced by what it matches.
  std::vector<EventSpec> expand(const EventSet& set, Outcome& outcome) {
    std::vector<EventSpec> events;
    for (const EventSpec& event : set.events) {
      try {
        std::vector<EventSpec> found = tracepoints_.expand(event);
        if (is_pattern(event.symbol)) take_room(event, found, outcome);
        for (EventSpec& each : found) {
          outcome.events.push_back(each.name);
          events.push_back(std::move(each));
        }
      } catch (const HostLacks& lack) {
        outcome.events.push_back(event.name);
        outcome.shortfalls.push_back({Shortfall::lacking, event.name, lack.error()});
      }
    }
    return events;
  }

  /// Throws HostLacks unless all of the pattern's matches fit within kMaxEvents. Counting only some
  /// of them would be an arbitrary choice.
  void take_room(const EventSpec& pattern, const std::vector<EventSpec>& matches,
                 const Outcome& outcome) {
    std::set<std::string> names = names_with(outcome);
    names.insert(in_groups_.begin(), in_groups_.end());
    names.erase(pattern.name);
    for (const EventSpec& match : matches) names.insert(match.name);
    if (names.size() > kMaxEvents) {
      const Error why = no_room(fmt::format("its {} tracepoints", matches.size()));
      throw HostLacks(why.message, "narrow the pattern");
    }
    listed_.erase(pattern.name);
    in_groups_.erase(pattern.name);
  }

  void add_groups(const EventSet& set, Outcome& outcome) {
    std::vector<TriedMember> tried;
    std::map<std::string, Error> lacks;  // by event
    for (const EventSpec& event : set.events) {
      try {
        for (const Encoding& encoding : resolve_event(event, topology_)) {
          const CounterGroup alone{encoding.pmu, encoding.kind, {{event.name, encoding}}};
          if (trial_) tried.push_back({alone.members.front(), trial_->open_error(alone)});
        }
      } catch (const HostLacks& lack) {
        lacks[event.name] = tracepoints_.explain_unknown(event).value_or(lack.error());
      }
    }
    if (trial_) retry_behind_leaders(tried, topology_, *trial_);
    for (const EventSpec& event : set.events) {
      if (const auto lack = lacks.find(event.name); lack != lacks.end()) {
        outcome.shortfalls.push_back({Shortfall::lacking, event.name, lack->second});
      } else if (auto refusal = explain_refusal(event.name, tried, trial_ ? &*trial_ : nullptr,
                                                topology_, paths_)) {
        outcome.shortfalls.push_back(std::move(*refusal));
      }
    }
    std::vector<CounterGroup::Member> members;
    for (const TriedMember& each : tried) {
      if (each.error == 0) members.push_back(each.member);
    }
    try {
      const GroupModifiers modifiers = group_modifiers(set);
      for (CounterGroup& group : split_by_pmu(members, modifiers)) {
        add_if_it_fits(std::move(group), set, modifiers.weak, outcome);
      }
    } catch (const HostLacks& lack) {
      outcome.shortfalls.push_back({Shortfall::lacking, set.title(), lack.error()});
    }
  }

  void add_if_it_fits(CounterGroup group, const EventSet& set, bool weak, Outcome& outcome) {
    const bool alone = group.members.size() == 1;
    // A weak group also gets a trial run, because the kernel's check in perf_event_open() ignores
    // the counters that other users have pinned.
    if (alone || (trial_->open_error(group) == 0 && (!weak || never_running({group}).empty()))) {
      outcome.groups.push_back(std::move(group));
    } else if (weak) {
      for (CounterGroup& part : break_up(group))
        add_if_it_fits(std::move(part), set, false, outcome);
    } else {
      outcome.shortfalls.push_back(
          {Shortfall::too_large,
           set.title(),
           {0, "the group needs more counters than " + group.pmu + " has",
            "split it, or add :W to have its events counted singly where it doesn't fit"}});
    }
  }

  /// Lists each leader that retry_behind_leaders() added as an event of the plan. Such a leader
  /// counts towards kMaxEvents, and its group is dropped if there is no room for it.
  void add_supplied_leaders(Outcome& outcome) const {
    std::erase_if(outcome.groups, [&](const CounterGroup& group) {
      const std::string& leader = group.members.front().event;
      if (std::ranges::count(outcome.events, leader) > 0) return false;
      const std::set<std::string> names = names_with(outcome);
      if (names.size() < kMaxEvents || names.contains(leader)) {
        outcome.events.push_back(leader);
        return false;
      }
      outcome.shortfalls.push_back({Shortfall::too_large, group.title(), no_room(leader)});
      return true;
    });
  }

  void accept(Outcome outcome) {
    for (const std::string& event : outcome.events) {
      if (std::ranges::count(plan_.events, event) == 0) plan_.events.push_back(event);
    }
    std::ranges::move(outcome.groups, std::back_inserter(candidates_));
    std::ranges::move(outcome.shortfalls, std::back_inserter(plan_.shortfalls));
  }

  /// Adds the group to the plan, minus the events that the plan already counts. Returns false, and
  /// adds nothing, if no event remains.
  bool keep(CounterGroup group) {
    const CounterGroup::Member leader = group.members.front();
    std::erase_if(group.members, [&](const CounterGroup::Member& member) {
      for (const std::string& pmu : {std::string("software"), group.pmu}) {
        const auto known = counted_.find({member.event, pmu});
        if (known == counted_.end()) continue;
        if (known->second == member.encoding) return true;
        throw two_meanings(member.event);
      }
      counted_[{member.event, group.pmu}] = member.encoding;
      return false;
    });
    if (group.members.empty()) return false;
    if (group.members.front() != leader &&
        std::ranges::any_of(group.members, &CounterGroup::Member::needs_leader)) {
      group.members.insert(group.members.begin(), leader);
      group.silent_leader = true;
    }
    // All software events go into one group, as one read is much cheaper than several.
    if (group.kind == PmuKind::software && !plan_.groups.empty()) {
      auto& members = plan_.groups.front().members;
      members.insert(members.end(), group.members.begin(), group.members.end());
    } else {
      plan_.groups.push_back(std::move(group));
    }
    return true;
  }

  const Topology& topology_;
  const Paths& paths_;
  std::string cpu_id_;
  const Replanning& replanning_;
  Tracepoints tracepoints_;
  std::set<std::string> listed_;     // the events and unexpanded patterns of all lists
  std::set<std::string> in_groups_;  // the same for each named group's first variant for this CPU
  std::optional<Trial> trial_;
  std::vector<CounterGroup> candidates_;
  // How many groups at the start of candidates_ come from the default events.
  size_t default_candidates_ = 0;
  std::map<std::pair<std::string, std::string>, Encoding> counted_;  // by event and group's PMU
  PerfPlan plan_;
};

void add_extra(const PerfRequest::Extra& extra, PerfPlan more, PerfPlan& plan) {
  std::erase_if(more.groups, [&](const CounterGroup& group) {
    if (group.kind != PmuKind::uncore) return false;
    more.shortfalls.push_back({Shortfall::unsupported,
                               group.title(),
                               {0, "an uncore event can't be counted for a container"}});
    return true;
  });
  std::erase_if(more.shortfalls,
                [](const Shortfall& each) { return each.unschedulable.kind == PmuKind::uncore; });
  for (const CounterGroup& group : more.groups) {
    for (const CounterGroup& earlier : plan.all_groups()) {
      for (const CounterGroup::Member& member : group.members) {
        const auto namesake =
            std::ranges::find(earlier.members, member.event, &CounterGroup::Member::event);
        if (namesake == earlier.members.end() || earlier.pmu != group.pmu) continue;
        if (namesake->encoding != member.encoding) throw two_meanings(member.event);
      }
    }
  }
  for (const std::string& event : more.events) {
    if (std::ranges::count(plan.events, event) == 0) plan.events.push_back(event);
  }
  std::ranges::move(more.shortfalls, std::back_inserter(plan.shortfalls));
  plan.extras.push_back({extra.match, std::move(more.groups), std::move(more.metrics)});
}

}  // namespace

PerfPlan make_plan(const PerfRequest& request, const Topology& topology, const Paths& paths,
                   PerfKernel* kernel, const Replanning& replanning) {
  Planner planner(topology, paths, kernel, replanning);
  planner.reserve(request);
  for (const PerfRequest::List& list : request.lists) planner.add(list);
  for (const NamedGroup& group : request.groups) planner.add(group);
  PerfPlan plan = planner.finish();
  for (const PerfRequest::Extra& extra : request.extras) {
    Planner more(topology, paths, kernel, replanning);
    more.reserve({{extra.list}, extra.groups});
    more.plan_beside(planner);
    more.add(extra.list);
    located(extra.list.place, [&] {
      for (const NamedGroup& group : extra.groups) more.add(group);
      add_extra(extra, more.finish(), plan);
    });
  }
  return plan;
}

}  // namespace cgmeter
