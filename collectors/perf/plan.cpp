#include "collectors/perf/plan.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/perf/resolve.h"
#include "collectors/perf/trial.h"

namespace cgmeter {
namespace {

using Shortfall = PerfPlan::Shortfall;

BadInput two_meanings(const std::string& event) {
  return BadInput(fmt::format("two different events are both called '{}'", event));
}

/// The groups for one EventSet: one for each PMU that its events use.
std::vector<CounterGroup> split_by_pmu(const std::vector<CounterGroup::Member>& members) {
  std::vector<CounterGroup> groups;
  for (const CounterGroup::Member& member : members) {
    const Encoding& encoding = member.encoding;
    if (encoding.kind != PmuKind::software &&
        std::ranges::count(groups, encoding.pmu, &CounterGroup::pmu) == 0) {
      groups.push_back({encoding.pmu, encoding.kind, {}});
    }
  }
  const auto has_kind = [&](PmuKind kind) {
    return std::ranges::any_of(members,
                               [&](const auto& member) { return member.encoding.kind == kind; });
  };
  if (has_kind(PmuKind::uncore) && (has_kind(PmuKind::core) || has_kind(PmuKind::software))) {
    throw BadInput("uncore events can't share a group with others");
  }
  if (groups.empty() && !members.empty()) groups.push_back({"software", PmuKind::software, {}});
  for (CounterGroup& group : groups) {
    for (const CounterGroup::Member& member : members) {
      const bool belongs =
          member.encoding.kind == PmuKind::software || member.encoding.pmu == group.pmu;
      if (belongs && std::ranges::count(group.members, member) == 0) {
        group.members.push_back(member);
      }
    }
  }
  return groups;
}

class Planner {
 public:
  Planner(const Topology& topology, const Paths& paths, PerfKernel* kernel)
      : topology_(topology), paths_(paths) {
    if (kernel != nullptr) trial_.emplace(*kernel, topology);
  }

  void add(const PerfRequest::List& list) {
    Outcome outcome = located(list.place, [&] { return attempt(list.sets); });
    for (Shortfall& shortfall : outcome.shortfalls) {
      if (shortfall.kind == Shortfall::too_large &&
          list.origin == PerfRequest::Origin::events_flag) {
        throw BadInput(
            fmt::format("{}: {}: {}", list.place, shortfall.events, shortfall.why.message),
            shortfall.why.remedy);
      }
      shortfall.by_default = list.origin == PerfRequest::Origin::defaults;
    }
    accept(list.sets, std::move(outcome));
    if (list.origin == PerfRequest::Origin::defaults) default_candidates_ = candidates_.size();
  }

  void add(const NamedGroup& group) {
    const std::string cpu =
        cpu_id(read_file(join_path(paths_.procfs, "cpuinfo")).or_absent().value_or(""));
    Shortfall shortfall{Shortfall::no_variant,
                        "",
                        {0, "there is no variant for this CPU, " + cpu, "see docs/groups.md"}};
    for (const NamedGroup::Variant& variant : group.variants) {
      if (!variant.matches_cpu(cpu)) continue;
      Outcome outcome = located("group " + group.name, [&] { return attempt(variant.events); });
      if (outcome.shortfalls.empty()) {
        plan_.metrics.insert(plan_.metrics.end(), variant.metrics.begin(), variant.metrics.end());
        accept(variant.events, std::move(outcome));
        return;
      }
      shortfall = outcome.shortfalls.front();
    }
    shortfall.named_group = group.name;
    plan_.shortfalls.push_back(shortfall);
  }

  /// Leaves out the events that `common` has planned for all cgroups.
  void plan_beside(const Planner& common) { counted_ = common.counted_; }

  PerfPlan finish(const Replanning& replanning) {
    if (plan_.events.size() > kMaxEvents) {
      throw BadInput(
          fmt::format("{} events are more than the limit of {}", plan_.events.size(), kMaxEvents));
    }
    std::vector<size_t> starved;
    if (trial_) {
      starved = trial_->never_running(candidates_, replanning.running, replanning.while_waiting);
    }
    // An event in several groups is counted in the first that runs. Software events come first:
    // they are exact in their own group, but would be multiplexed in a hardware group.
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
      plan_.shortfalls.back().resting = plan_.groups.back();
    }
    return std::move(plan_);
  }

 private:
  struct Outcome {
    std::vector<CounterGroup> groups;
    std::vector<Shortfall> shortfalls;
  };

  Outcome attempt(const std::vector<EventSet>& sets) {
    Outcome outcome;
    for (const EventSet& set : sets) {
      std::vector<CounterGroup::Member> members;
      for (const EventSpec& event : set.events) add_if_it_opens(event, members, outcome);
      for (CounterGroup& group : located(set.title(), [&] { return split_by_pmu(members); })) {
        if (group.members.size() == 1 || trial_->open_error(group) == 0) {
          outcome.groups.push_back(std::move(group));
          continue;
        }
        outcome.shortfalls.push_back(
            {Shortfall::too_large,
             set.title(),
             {0, "the group needs more counters than " + group.pmu + " has", "split it"}});
      }
    }
    return outcome;
  }

  void add_if_it_opens(const EventSpec& event, std::vector<CounterGroup::Member>& members,
                       Outcome& outcome) {
    const size_t before = members.size();
    int error = ENOENT;
    bool needs_pmu = true;
    for (const Encoding& encoding : resolve_event(event, topology_)) {
      if (!trial_) break;
      needs_pmu = encoding.kind != PmuKind::software;
      error = trial_->open_error({encoding.pmu, encoding.kind, {{event.name, encoding}}});
      if (error == 0) members.push_back({event.name, encoding});
    }
    if (members.size() == before) outcome.shortfalls.push_back(explain(event, error, needs_pmu));
  }

  Shortfall explain(const EventSpec& event, int error, bool needs_pmu) const {
    const auto because = [&](Shortfall::Kind kind, Error why) {
      return Shortfall{kind, event.name, std::move(why)};
    };
    if (!trial_) {
      return because(Shortfall::unavailable,
                     {0, paths_.cgroupfs + " has no perf_event hierarchy of the kernel's"});
    }
    if (is_permission_error(error)) {
      return because(Shortfall::not_permitted, permission_error("no permission", paths_.procfs));
    }
    if (needs_pmu && topology_.core_pmus().empty() && error != ENOSYS) {
      return because(Shortfall::no_pmu, {0, "this host has no PMU for hardware events",
                                         "In a virtual machine, turn on the virtual PMU or choose "
                                         "an instance type that has one"});
    }
    return because(Shortfall::unsupported,
                   system_error(error, "not supported here",
                                "`cgmeter events` lists what this host can count"));
  }

  void accept(const std::vector<EventSet>& sets, Outcome outcome) {
    for (const EventSet& set : sets) {
      for (const EventSpec& event : set.events) {
        if (std::ranges::count(plan_.events, event.name) == 0) plan_.events.push_back(event.name);
      }
    }
    std::ranges::move(outcome.groups, std::back_inserter(candidates_));
    std::ranges::move(outcome.shortfalls, std::back_inserter(plan_.shortfalls));
  }

  /// Adds the group without the events that the plan has already. Returns whether any is left.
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
  std::optional<Trial> trial_;
  std::vector<CounterGroup> candidates_;
  size_t default_candidates_ = 0;                                    // first in candidates_
  std::map<std::pair<std::string, std::string>, Encoding> counted_;  // by event and group's PMU
  PerfPlan plan_;
};

void add_extra(const PerfRequest::Extra& extra, PerfPlan more, PerfPlan& plan) {
  for (const CounterGroup& group : more.groups) {
    if (group.kind == PmuKind::uncore) {
      throw BadInput(group.title() + ": an uncore event can't be counted for a container");
    }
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
  Planner planner(topology, paths, kernel);
  for (const PerfRequest::List& list : request.lists) planner.add(list);
  for (const NamedGroup& group : request.groups) planner.add(group);
  PerfPlan plan = planner.finish(replanning);
  for (const PerfRequest::Extra& extra : request.extras) {
    Planner more(topology, paths, kernel);
    more.plan_beside(planner);
    more.add(extra.list);
    located(extra.list.place, [&] {
      for (const NamedGroup& group : extra.groups) more.add(group);
      add_extra(extra, more.finish(replanning), plan);
    });
  }
  return plan;
}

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

bool PerfPlan::is_resting(const CounterGroup& group) const {
  return std::ranges::count(shortfalls, group, &Shortfall::resting) > 0;
}

std::string PerfPlan::Shortfall::subject() const {
  if (named_group.empty()) return events;
  return "group " + named_group + (events.empty() ? "" : " (" + events + ")");
}

std::vector<Error> group_by_cause(const std::vector<Shortfall>& shortfalls) {
  std::map<std::string, std::pair<Error, std::vector<std::string>>> by_cause;
  for (const Shortfall& shortfall : shortfalls) {
    auto& [why, subjects] = by_cause[shortfall.why.message];
    why = shortfall.why;
    if (std::ranges::count(subjects, shortfall.subject()) == 0)
      subjects.push_back(shortfall.subject());
  }
  std::vector<Error> errors;
  for (const auto& [message, cause] : by_cause) {
    errors.emplace_back(cause.first).message = join(cause.second, ", ") + ": " + message;
  }
  return errors;
}

void log_shortfalls(const PerfPlan& plan) {
  for (const Error& error : group_by_cause(plan.shortfalls))
    log::warn("not counting {}", error.text());
}

}  // namespace cgmeter
