#include "daemon/why/groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace cgmeter {
namespace {

using SomeVerdicts = std::vector<const Verdict*>;

/// Identifies a workload across restarts: by node and name for a container, whose cgroup path may
/// change, and by node and cgroup path for any other workload.
std::pair<std::string, std::string> key_of_replica(const Verdict& verdict) {
  const Identity& workload = *verdict.identity;
  return {verdict.node, workload.kind == SubjectKind::container ? workload.workload : workload.id};
}

std::vector<std::string> nodes_of(const SomeVerdicts& verdicts) {
  std::vector<std::string> nodes;
  for (const Verdict* verdict : verdicts) {
    if (std::ranges::count(nodes, verdict->node) == 0) nodes.push_back(verdict->node);
  }
  return nodes;
}

/// Summarizes the worst holdup of each verdict. Those holdups must all have the same reason. The
/// result has their range of shares, and the culprits that account for at least 20% of all the
/// culprits' amounts, the worst first.
VerdictJson common_cause(const SomeVerdicts& verdicts) {
  constexpr double kMinPartOfBlame = 0.2;
  std::set<double> shares;
  std::map<std::string, double> amounts;
  double blame = 0;
  for (const Verdict* verdict : verdicts) {
    const Holdup& holdup = verdict->holdups.front();
    if (holdup.share) shares.insert(*holdup.share);
    for (const Contributor& culprit : holdup.culprits) {
      amounts[culprit.name] += culprit.amount;
      blame += culprit.amount;
    }
  }
  std::vector<std::string> culprits;
  for (const auto& [name, amount] : amounts) {
    if (amount >= kMinPartOfBlame * blame) culprits.push_back(name);
  }
  std::ranges::stable_sort(culprits, std::greater(),
                           [&](const std::string& name) { return amounts[name]; });
  const Holdup::Reason reason = verdicts.front()->holdups.front().reason;
  return {{"cause", reason_name(reason)},
          {"title", reason_title(reason)},
          {"least_share", shares.empty() ? VerdictJson() : VerdictJson(*shares.begin())},
          {"most_share", shares.empty() ? VerdictJson() : VerdictJson(*shares.rbegin())},
          {"culprits", culprits}};
}

/// Keeps the first verdict of each pod, which is the worst, so that a sidecar doesn't count as a
/// replica. Returns nothing if any of the workloads is not in a pod.
SomeVerdicts one_for_each_pod(const SomeVerdicts& verdicts) {
  SomeVerdicts worst;
  std::set<std::tuple<std::string, std::string, std::string>> pods;
  for (const Verdict* verdict : verdicts) {
    const Identity& workload = *verdict->identity;
    if (workload.pod.empty()) return {};
    if (pods.emplace(verdict->node, workload.pod_namespace, workload.pod).second)
      worst.push_back(verdict);
  }
  return worst;
}

std::string say_spread(const SomeVerdicts& all, std::string_view noun) {
  SomeVerdicts held_back = all;
  std::erase_if(held_back, [](const Verdict* verdict) { return verdict->holdups.empty(); });
  const std::string count = fmt::format("{} {}", all.size(), noun);
  if (held_back.empty()) return fmt::format("Found nothing to fix for any of the {}.", count);
  if (held_back.size() == all.size()) return fmt::format("All {} were held back.", count);
  const std::string some = fmt::format("{} of {} {} held back", held_back.size(), count,
                                       held_back.size() == 1 ? "was" : "were");
  const std::vector<std::string> nodes = nodes_of(held_back);
  const size_t all_nodes = nodes_of(all).size();
  if (all_nodes == 1) return some + ".";
  if (nodes.size() > 1)
    return fmt::format("{}, on {} of their {} nodes.", some, nodes.size(), all_nodes);
  const auto there = static_cast<size_t>(std::ranges::count(all, nodes.front(), &Verdict::node));
  return fmt::format("{}, only on {}: {}.", some, nodes.front(),
                     there == held_back.size() ? "all that ran there"
                                               : fmt::format("of {} that ran there", there));
}

}  // namespace

void add_groups(std::span<const Verdict> verdicts, size_t unjudged, VerdictJson& report) {
  SomeVerdicts all;
  std::set<std::pair<std::string, std::string>> replicas;
  std::vector<SomeVerdicts> groups;
  std::map<std::pair<Holdup::Reason, std::string>, size_t> by_cause;
  for (const Verdict& verdict : verdicts) {
    if (!replicas.insert(key_of_replica(verdict)).second) continue;
    all.push_back(&verdict);
    if (verdict.holdups.empty()) continue;
    const Holdup& holdup = verdict.holdups.front();
    const auto [group, is_new] = by_cause.try_emplace(
        {holdup.reason, holdup.culprits.empty() ? "" : holdup.culprits.front().name},
        groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(&verdict);
  }
  if (all.size() < 2) return;
  const SomeVerdicts pods = one_for_each_pod(all);
  report["spread"] =
      (unjudged > 0 ? fmt::format("These are the {} that lost the most time. ", all.size()) : "") +
      (pods.size() > 1 ? say_spread(pods, "pods") : say_spread(all, "workloads"));
  report["groups"] = VerdictJson::array();
  for (const SomeVerdicts& group : groups) {
    VerdictJson json = common_cause(group);
    json["nodes"] = nodes_of(group);
    for (const Verdict* verdict : group) json["workloads"].push_back(verdict->identity->workload);
    json["worst_id"] = group.front()->identity->id;
    report["groups"].push_back(std::move(json));
  }
}

void Episodes::add(const Verdict& verdict, WallTime from, WallTime to, bool is_last) {
  if (verdict.holdups.empty()) return;
  const auto [latest, is_first] = latest_.try_emplace(key_of_replica(verdict));
  if (is_first || episodes_[latest->second].to < from ||
      episodes_[latest->second].steps.back().holdups.front().reason !=
          verdict.holdups.front().reason) {
    latest->second = episodes_.size();
    episodes_.push_back({from});
  }
  Episode& episode = episodes_[latest->second];
  episode.to = to;
  episode.goes_on = is_last;
  episode.steps.push_back(verdict);
  episode.cost += verdict.rank() * verdict.seconds;
}

void Episodes::add_to(VerdictJson& report, size_t most) const {
  std::vector<const Episode*> shown;
  shown.reserve(episodes_.size());
  for (const Episode& episode : episodes_) shown.push_back(&episode);
  std::ranges::stable_sort(shown, std::greater(), &Episode::cost);
  shown.resize(std::min(shown.size(), most));
  std::ranges::stable_sort(shown, {}, &Episode::from);
  report["left_out"] = episodes_.size() - shown.size();
  report["episodes"] = VerdictJson::array();
  for (const Episode* episode : shown) {
    SomeVerdicts steps;
    for (const Verdict& step : episode->steps) steps.push_back(&step);
    const Verdict& worst = **std::ranges::max_element(steps, {}, &Verdict::rank);
    VerdictJson json{{"from", format_rfc3339(episode->from)},
                     {"to", format_rfc3339(episode->to)},
                     {"goes_on", episode->goes_on},
                     {"name", worst.identity->workload},
                     {"kind", workload_kind_name(worst.identity->workload_kind)},
                     {"node", worst.node}};
    json.update(common_cause(steps));
    json["worst_step"] = verdict_as_json(worst);
    report["episodes"].push_back(std::move(json));
  }
}

}  // namespace cgmeter
