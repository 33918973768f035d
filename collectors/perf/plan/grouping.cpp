#include "collectors/perf/plan/grouping.h"

#include <algorithm>
#include <set>

#include "collectors/perf/names/sysfs_events.h"

namespace cgmeter {
namespace {

/// Returns the `slots` event with the same exclude bits as `metric`, because a topdown metric is a
/// share of its leader's count. Returns nullopt if the PMU has no `slots`.
std::optional<CounterGroup::Member> slots_for(const Encoding& metric, const Topology& topology) {
  const Pmu* pmu = topology.find_pmu(metric.pmu);
  if (pmu == nullptr || !has_sysfs_event(*pmu, "slots")) return std::nullopt;
  Encoding slots = metric;
  try {
    slots.config = encode_terms(*pmu, {{"slots", {}}}).config;
  } catch (const HostLacks&) {
    return std::nullopt;
  }
  std::string letters;
  if (slots.exclude_user || slots.exclude_kernel || slots.exclude_hypervisor) {
    if (!slots.exclude_user) letters += 'u';
    if (!slots.exclude_kernel) letters += 'k';
    if (!slots.exclude_hypervisor) letters += 'h';
  }
  if (slots.exclude_host != slots.exclude_guest) letters += slots.exclude_guest ? 'H' : 'G';
  if (slots.exclude_idle) letters += 'I';
  return CounterGroup::Member{letters.empty() ? "slots" : "slots:" + letters, slots};
}

bool awaits_leader(const TriedMember& tried, const std::string& pmu) {
  return tried.error == EINVAL && tried.member.encoding.pmu == pmu;
}

/// Retries each member that the kernel refused, in a group led by `leader`. If any of them opens,
/// puts `leader` first in `tried` and returns true.
bool try_as_leader(const CounterGroup::Member& leader, std::vector<TriedMember>& tried,
                   Trial& trial) {
  const Encoding& encoding = leader.encoding;
  bool leads = false;
  for (TriedMember& each : tried) {
    if (!awaits_leader(each, encoding.pmu) ||
        trial.open_error({encoding.pmu, encoding.kind, {leader, each.member}}) != 0) {
      continue;
    }
    each.error = 0;
    each.member.needs_leader = leads = true;
  }
  if (!leads) return false;
  std::erase_if(tried, [&](const TriedMember& each) { return each.member == leader; });
  tried.insert(tried.begin(), {leader});
  return true;
}

bool has_followers(const CounterGroup& group) {
  return std::ranges::any_of(group.members, &CounterGroup::Member::needs_leader);
}

}  // namespace

void retry_behind_leaders(std::vector<TriedMember>& tried, const Topology& topology, Trial& trial) {
  std::set<std::string> pmus;
  for (const TriedMember& each : tried) {
    if (each.member.encoding.kind == PmuKind::core) pmus.insert(each.member.encoding.pmu);
  }
  for (const std::string& pmu : pmus) {
    const auto refused =
        std::ranges::find_if(tried, [&](const auto& each) { return awaits_leader(each, pmu); });
    if (refused == tried.end()) continue;
    std::vector<CounterGroup::Member> leaders;
    for (const TriedMember& each : tried) {
      if (each.error == 0 && each.member.encoding.pmu == pmu) leaders.push_back(each.member);
    }
    if (auto slots = slots_for(refused->member.encoding, topology)) leaders.push_back(*slots);
    for (const CounterGroup::Member& leader : leaders) {
      if (try_as_leader(leader, tried, trial)) break;
    }
  }
}

std::vector<CounterGroup> split_by_pmu(const std::vector<CounterGroup::Member>& members,
                                       const GroupModifiers& modifiers) {
  std::vector<CounterGroup> groups;
  for (const CounterGroup::Member& member : members) {
    const Encoding& encoding = member.encoding;
    if (encoding.kind != PmuKind::software &&
        std::ranges::count(groups, encoding.pmu, &CounterGroup::pmu) == 0) {
      groups.push_back({encoding.pmu, encoding.kind, {}, modifiers.pinned, modifiers.exclusive});
    }
  }
  const auto has_kind = [&](PmuKind kind) {
    return std::ranges::any_of(members,
                               [&](const auto& member) { return member.encoding.kind == kind; });
  };
  if (has_kind(PmuKind::uncore) && (has_kind(PmuKind::core) || has_kind(PmuKind::software))) {
    throw HostLacks("uncore events can't share a group with others", "split it");
  }
  // Software events need no counter and always run, so the modifiers D (pinned) and e (exclusive)
  // would change nothing.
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

std::vector<CounterGroup> break_up(const CounterGroup& group) {
  std::vector<CounterGroup> parts;
  for (const CounterGroup::Member& member : group.members) {
    if (member.needs_leader) {
      parts.front().members.push_back(member);
    } else if (member.encoding.kind == PmuKind::software) {
      parts.push_back({"software", PmuKind::software, {member}});
    } else {  // not pinned: the parts don't all fit at once, so the last would never run
      parts.push_back({group.pmu, group.kind, {member}, false, group.exclusive});
    }
  }
  return parts;
}

void share_leaders(std::vector<CounterGroup>& groups, std::vector<size_t> unbraced, Trial& trial) {
  // Groups are merged into earlier groups. Put a leader that the user named before the leaders that
  // retry_behind_leaders() added, so that the merged group keeps the user's name for it.
  std::stable_partition(unbraced.begin(), unbraced.end(),
                        [&](size_t i) { return !has_followers(groups[i]); });
  for (auto from = unbraced.begin(); from != unbraced.end(); ++from) {
    CounterGroup& joining = groups[*from];
    for (auto to = unbraced.begin(); to != from && has_followers(joining); ++to) {
      CounterGroup joined = groups[*to];
      if (joined.members.empty() ||
          joined.members.front().encoding != joining.members.front().encoding) {
        continue;
      }
      const CounterGroup::Member& follower = joining.members.back();
      if (std::ranges::count(joined.members, follower) == 0) joined.members.push_back(follower);
      joined.pinned |= joining.pinned;
      joined.exclusive |= joining.exclusive;
      if (trial.open_error(joined) != 0) continue;
      groups[*to] = std::move(joined);
      joining.members.clear();
    }
  }
  std::erase_if(groups, [](const CounterGroup& group) { return group.members.empty(); });
}

}  // namespace cgmeter
