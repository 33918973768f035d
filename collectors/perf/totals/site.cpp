#include "collectors/perf/totals/site.h"

#include <algorithm>

namespace cgmeter {

size_t count_descriptors(const Sites& sites) {
  size_t count = 0;
  for (const auto& site : sites) count += site->group.descriptors();
  return count;
}

Sites split_into_singles(const Site& site) {
  Sites singles;
  for (size_t i = 0; i < site.slots.size(); ++i) {
    Site single = site;
    single.group.members = {site.group.members[i]};
    single.slots = {site.slots[i]};
    singles.push_back(std::make_shared<const Site>(std::move(single)));
  }
  return singles;
}

SiteList::SiteList(Sites sites)
    : sites_(std::move(sites)), descriptors_(count_descriptors(sites_)) {
  std::ranges::stable_sort(sites_, {}, [](const auto& site) { return site->cpu; });
  for (const auto& site : sites_) {
    for (uint32_t i = 0; i < site->slots.size(); ++i) {
      if (site->slots[i] == kNoSlot) continue;
      by_cpu_and_event_[{site->cpu, site->group.members[i].event}] = {site, i};
    }
  }
}

std::optional<SiteList::Place> SiteList::find(const Site& old, size_t member) const {
  const CounterGroup::Member& opened = old.group.members[member];
  const auto found = by_cpu_and_event_.find({old.cpu, opened.event});
  if (found == by_cpu_and_event_.end()) return std::nullopt;
  const auto& [site, index] = found->second;
  const bool same =
      site->cpu_epoch == old.cpu_epoch && site->group.members[index].encoding == opened.encoding;
  return same ? std::optional(found->second) : std::nullopt;
}

}  // namespace cgmeter
