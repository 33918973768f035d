#include "metrics/verdict/suspects.h"

#include <algorithm>

namespace cgmeter {
namespace {

constexpr size_t kMaxSuspects = 3;

std::vector<Party> other_than(const Interval& victim, std::vector<Party> ranked) {
  std::erase_if(ranked, [&](const Party& party) { return party.id == victim.identity().id; });
  ranked.resize(std::min(ranked.size(), kMaxSuspects));
  return ranked;
}

}  // namespace

Suspects::MemoryLimit Suspects::limit_reached(const Interval& cgroup) {
  const auto [entry, is_new] = limits_.try_emplace(&cgroup, none);
  if (!is_new) return entry->second;
  const double limit = cgroup.level(CgroupVitals::memory_limit).value_or(0);
  // Not every kernel counts the hits.
  const bool is_full = cgroup.level(CgroupVitals::memory_usage) >= 0.9 * limit;
  if (own_hits(cgroup, CgroupVitals::high_hits) > 0) {
    entry->second = high;
  } else if (limit > 0 && (is_full || own_hits(cgroup, CgroupVitals::limit_hits) > 0)) {
    entry->second = max;
  }
  return entry->second;
}

// On v2 a cgroup's hits include its descendants'. Those inside a workload are its own.
double Suspects::own_hits(const Interval& cgroup, CgroupVitals::Figure figure) const {
  double hits = cgroup.increase(figure).value_or(0);
  if (cgroup.is_workload()) return hits;
  const std::string prefix = cgroup.identity().id + '/';
  std::string_view counted;  // the latest whose descendants are in its count
  for (auto below = all_.lower_bound(prefix);
       below != all_.end() && below->first.starts_with(prefix); ++below) {
    const std::string_view id = below->first;
    if (!counted.empty() && id.starts_with(counted) && id[counted.size()] == '/') continue;
    hits -= below->second.increase(figure).value_or(0);
    counted = id;
  }
  return hits;
}

std::vector<Party> Suspects::holding_memory(const Interval& victim, const std::string& scope) {
  const auto [entry, is_new] = by_scope_.try_emplace(scope);
  if (is_new) {
    entry->second = rank(kLeastBytesPerSecond, [prefix = scope + '/'](const Interval& other) {
      return other.identity().id.starts_with(prefix)
                 ? other.level(CgroupVitals::memory_usage).value_or(0)
                 : 0;
    });
  }
  return other_than(victim, entry->second);
}

std::vector<Party> Suspects::using_disks(const Interval& victim,
                                         const std::vector<std::string>& devices) {
  const auto [entry, is_new] = by_devices_.try_emplace(devices);
  if (is_new) {
    entry->second = rank(kLeastBytesPerSecond * victim.seconds(), [&](const Interval& other) {
      double most = 0;  // not the sum, as stacked devices each count the same bytes
      for (const auto& [device, total] : other.later().disk_bytes) {
        if (devices.empty() || std::ranges::count(devices, device) > 0)
          most = std::max(most, other.disk_bytes(device));
      }
      return most;
    });
  }
  return other_than(victim, entry->second);
}

std::vector<Party> Suspects::rank(double least,
                                  const std::function<double(const Interval&)>& bytes_of) const {
  std::vector<Party> ranked;
  for (const auto& [id, other] : all_) {
    if (const double bytes = other.is_workload() ? bytes_of(other) : 0; bytes >= least)
      ranked.push_back({other.identity().workload, other.identity().id, bytes});
  }
  std::ranges::sort(ranked, std::greater(), &Party::amount);
  ranked.resize(std::min(ranked.size(), kMaxSuspects + 1));  // one may be the victim
  return ranked;
}

}  // namespace cgmeter
