#include "metrics/verdict/suspects.h"

#include <algorithm>

#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxSuspects = 3;
constexpr double kMinHeldBytes = 1 << 20;

std::vector<Contributor> other_than(const CgroupInterval& victim, std::vector<Contributor> ranked) {
  std::erase_if(ranked, [&](const Contributor& each) { return each.id == victim.identity().id; });
  ranked.resize(std::min(ranked.size(), kMaxSuspects));
  return ranked;
}

}  // namespace

Suspects::Suspects(const Interval& interval) : interval_(interval) {
  for (const CgroupInterval& cgroup : interval.cgroups()) {
    if (cgroup.is_workload()) ids_by_name_[cgroup.identity().workload].insert(cgroup.identity().id);
  }
}

std::string Suspects::unique_name(const std::string& name, const std::string& id) const {
  const auto ids = ids_by_name_.find(name);
  const bool is_shared = ids != ids_by_name_.end() && ids->second.size() > ids->second.count(id);
  return is_shared && !id.empty() ? name + " (" + id + ")" : name;
}

Suspects::LimitReached Suspects::limit_reached(const CgroupInterval& cgroup) {
  const auto [entry, is_new] = limits_.try_emplace(&cgroup);
  if (is_new) entry->second = find_limit_reached(cgroup);
  return entry->second;
}

Suspects::LimitReached Suspects::find_limit_reached(const CgroupInterval& cgroup) const {
  const auto high_hits = own_hits(cgroup, kEventsHigh);
  if (high_hits > 0) return LimitReached::high;
  const auto limit = cgroup.level(kMemoryLimit);
  const auto usage = cgroup.level(kMemoryUsage);
  const auto max_hits = limit == 0 ? 0 : own_hits(cgroup, kMemoryFailcnt);
  // Not every kernel counts how often the limit was hit, so a nearly full cgroup counts as having
  // reached its limit.
  if (max_hits > 0 || (limit > 0 && usage >= 0.9 * *limit)) return LimitReached::max;
  const bool knows_high = high_hits || !interval_.later().host().memory_is_v2;
  return limit && usage && max_hits && knows_high && cgroup.has_baseline() ? LimitReached::none
                                                                           : LimitReached::unknown;
}

// How often the cgroup hit its own limit. On v2 the memory.events counts include the descendants,
// so the children's counts are subtracted, and the rest is unknown if a child's count is. A
// workload keeps its children's counts, because a hit anywhere inside a workload counts as the
// workload's.
std::optional<double> Suspects::own_hits(const CgroupInterval& cgroup, const Family& family) const {
  std::optional<double> hits = cgroup.increase(family);
  if (hits <= 0 || cgroup.is_workload() || !interval_.later().host().memory_is_v2) return hits;
  bool knows_all_children = !cgroup.subject().has_unread_child;
  for (const CgroupInterval& child : interval_.cgroups()) {
    if (child.parent() != &cgroup) continue;
    *hits -= child.increase(family).value_or(0);
    // A removed child's counts are gone, and matter only if the child lived during the interval.
    if (child.subject().gone ? child.is_workload() : !child.has_baseline())
      knows_all_children = false;
  }
  return knows_all_children || hits <= 0 ? hits : std::nullopt;
}

std::vector<Contributor> Suspects::holding_memory(const CgroupInterval& victim,
                                                  const std::string& scope) {
  const auto [entry, is_new] = by_scope_.try_emplace(scope);
  if (is_new) {
    entry->second = rank(kMinHeldBytes, [prefix = scope + '/'](const CgroupInterval& other) {
      return other.identity().id.starts_with(prefix) ? other.level(kMemoryUsage).value_or(0) : 0;
    });
  }
  return other_than(victim, entry->second);
}

std::vector<Contributor> Suspects::using_disks(const CgroupInterval& victim, const Disks& disks) {
  const auto [entry, is_new] = by_disks_.try_emplace(disks);
  if (is_new) {
    entry->second = rank(kMinBytesPerSecond * victim.seconds(), [&](const CgroupInterval& other) {
      double most = 0;
      for (const auto& [disk, bytes] : bytes_by_disk(other)) {
        if (disks.empty() || disks.contains(disk)) most = std::max(most, bytes);
      }
      return most;
    });
  }
  return other_than(victim, entry->second);
}

std::vector<Contributor> Suspects::rank(
    double least, const std::function<double(const CgroupInterval&)>& bytes_of) const {
  std::vector<Contributor> ranked;
  if (interval_.later().host().lacks_workloads) return ranked;
  for (const CgroupInterval& other : interval_.cgroups()) {
    if (const double bytes = other.is_workload() ? bytes_of(other) : 0; bytes >= least)
      ranked.push_back({other.identity().workload, other.identity().id, bytes});
  }
  std::ranges::sort(ranked, std::greater(), &Contributor::amount);
  ranked.resize(std::min(ranked.size(), kMaxSuspects + 1));  // one may be the victim
  return ranked;
}

std::map<std::string, double> bytes_by_disk(const CgroupInterval& cgroup) {
  std::map<std::string, double> by_disk;
  for (const Family* family : {&kDiskBytesRead, &kDiskBytesWritten}) {
    for (const auto& [labels, bytes] : cgroup.increases(*family)) {
      if (bytes > 0) by_disk[std::string(labels->find("device"))] += static_cast<double>(bytes);
    }
  }
  return by_disk;
}

}  // namespace cgmeter
