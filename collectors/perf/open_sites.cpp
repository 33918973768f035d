#include "collectors/perf/open_sites.h"

#include <algorithm>
#include <unordered_set>

namespace cgmeter {

void OpenSites::close_except(const Sites& wanted, EventTotals& totals, Faults& faults) {
  if (open_.empty()) return;
  const std::unordered_set<std::shared_ptr<const Site>> kept(wanted.begin(), wanted.end());
  for (Entry& entry : open_) {
    if (!kept.contains(entry.site)) read(entry, totals, faults);
  }
  std::erase_if(open_, [&](const Entry& entry) { return !kept.contains(entry.site); });
}

bool OpenSites::open_missing(const Sites& wanted, PerfKernel& kernel, int cgroup_fd,
                             EventTotals& totals, Faults& faults) {
  if (open_.size() == wanted.size()) return true;
  std::unordered_set<const Site*> already;
  for (const Entry& entry : open_) already.insert(entry.site.get());
  open_.reserve(wanted.size());
  bool complete = true;
  for (const auto& site : wanted) {
    if (already.contains(site.get())) continue;
    auto opened = OpenGroup::open(kernel, site->group, cgroup_fd, site->cpu);
    if (opened) {
      open_.push_back({site, std::move(*opened)});
      for (const Slot slot : site->slots) totals.add(slot, {});
      continue;
    }
    complete = false;
    const bool being_removed = cgroup_fd >= 0 && opened.error().code == ENOENT;
    if (!being_removed) faults.report(Fault::perf_open, opened.error());
  }
  return complete;
}

void OpenSites::read(EventTotals& totals, Faults& faults) {
  for (Entry& entry : open_) read(entry, totals, faults);
}

void OpenSites::read(Entry& entry, EventTotals& totals, Faults& faults) {
  thread_local std::array<Count, kMaxEvents> differences;  // not cleared for each of many reads
  const Site& site = *entry.site;
  if (const int error = entry.group.read(differences)) {
    faults.report(Fault::perf_read, system_error(error, fmt::format("can't read {} on CPU {}",
                                                                    site.group.title(), site.cpu)));
    return;
  }
  for (size_t i = 0; i < site.slots.size(); ++i) totals.add(site.slots[i], differences.at(i));
}

}  // namespace cgmeter
