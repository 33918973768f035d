#include "collectors/perf/totals/cpu_group.h"

#include <algorithm>

namespace cgmeter {

size_t count_descriptors(const CpuGroups& cpu_groups) {
  size_t count = 0;
  for (const auto& cpu_group : cpu_groups) count += cpu_group->group.descriptors();
  return count;
}

CpuGroups split_into_singles(const CpuGroup& cpu_group) {
  CpuGroups singles;
  for (size_t i = 0; i < cpu_group.slots.size(); ++i) {
    CpuGroup single = cpu_group;
    single.group.members = {cpu_group.group.members[i]};
    single.slots = {cpu_group.slots[i]};
    singles.push_back(std::make_shared<const CpuGroup>(std::move(single)));
  }
  return singles;
}

CpuGroupList::CpuGroupList(CpuGroups cpu_groups)
    : cpu_groups_(std::move(cpu_groups)), descriptors_(count_descriptors(cpu_groups_)) {
  std::ranges::stable_sort(cpu_groups_, {}, [](const auto& cpu_group) { return cpu_group->cpu; });
  for (const auto& cpu_group : cpu_groups_) {
    for (uint32_t i = 0; i < cpu_group->slots.size(); ++i) {
      if (cpu_group->slots[i] == kNoSlot) continue;
      by_cpu_and_event_[{cpu_group->cpu, cpu_group->group.members[i].event}] = {cpu_group, i};
    }
  }
}

std::optional<CpuGroupList::Place> CpuGroupList::find(const CpuGroup& old, size_t member) const {
  const CounterGroup::Member& opened = old.group.members[member];
  const auto found = by_cpu_and_event_.find({old.cpu, opened.event});
  if (found == by_cpu_and_event_.end()) return std::nullopt;
  const auto& [cpu_group, index] = found->second;
  const bool same = cpu_group->cpu_epoch == old.cpu_epoch &&
                    cpu_group->group.members[index].encoding == opened.encoding;
  return same ? std::optional(found->second) : std::nullopt;
}

}  // namespace cgmeter
