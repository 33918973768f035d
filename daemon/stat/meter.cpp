#include "daemon/stat/meter.h"

#include <algorithm>
#include <set>

namespace cgmeter {
namespace {

std::vector<const Family*> metered_families() {
  std::vector<const Family*> families{&kMemoryPeak};
  for (const auto& [field, family] : kTimeSources) families.push_back(family);
  return families;
}

/// The kernel's memory peak covers the cgroup's whole life, so it is the interval's peak only if it
/// rose during the interval. Otherwise this uses the current memory usage.
std::optional<MemoryPeak> memory_peak_in(const CgroupInterval& cgroup) {
  const Reading& later = cgroup.whole().later();
  if (const auto peak = later.bits(kMemoryPeak, cgroup.index());
      peak && cgroup.increase_bits(kMemoryPeak) > 0U)
    return MemoryPeak{*peak, MemoryPeak::kernel};
  const auto used = later.bits(kMemoryUsage, cgroup.index());
  return used ? std::optional(MemoryPeak{*used, MemoryPeak::sampled}) : std::nullopt;
}

}  // namespace

Usage& Usage::operator+=(const Usage& more) {
  counts.resize(std::max(counts.size(), more.counts.size()));
  for (size_t i = 0; i < more.counts.size(); ++i) {
    if (more.counts[i]) counts[i] = counts[i].value_or(Count{}) += *more.counts[i];
  }
  for (const auto& [field, family] : kTimeSources) {
    if (const auto& time = more.times.*field) times.*field = (times.*field).value_or(0) + *time;
  }
  timed_seconds += more.timed_seconds;
  memory = std::max(memory, more.memory);
  return *this;
}

Meter::Meter(Monitor& monitor) : monitor_(monitor), history_(metered_families(), {}) {
  monitor.report_every_instance();
  sample();
  restart([](const MeteredCgroup&) { return true; });
}

void Meter::restart(const std::function<bool(const MeteredCgroup&)>& which) {
  started_ = interval_started_ = latest_->monotonic_time();
  for (auto& [id, metered] : by_id_) {
    if (which(metered)) metered.interval = metered.total = {};
  }
}

void Meter::sample() {
  latest_ = monitor_.read({Reading::Purpose::analysis});
  add(history_.up_to(*latest_));
  history_.add(*latest_);
}

void Meter::start_interval(const std::function<bool(const MeteredCgroup&)>& keep) {
  interval_started_ = latest_->monotonic_time();
  std::erase_if(by_id_,
                [&](const auto& entry) { return entry.second.removed && !keep(entry.second); });
  for (auto& [id, metered] : by_id_) {
    metered.interval = {};
    metered.in_interval = !metered.removed;
  }
}

void Meter::add(const Interval& interval) {
  std::set<const MeteredCgroup*> timed;  // several cgroups may have had one path in the interval
  for (const CgroupInterval& cgroup : interval.cgroups()) {
    const Identity& identity = cgroup.identity();
    MeteredCgroup& metered = by_id_[identity.id];
    Usage usage{.counts = interval.event_counts(identity.instance),
                .memory = memory_peak_in(cgroup)};
    for (const auto& [field, family] : kTimeSources)
      usage.times.*field = cgroup.increase_bits(*family);
    if (usage.times != UsedTimes() && timed.insert(&metered).second)
      usage.timed_seconds = interval.seconds();
    metered.interval += usage;
    metered.total += usage;

    const uint64_t newest = metered.identity ? metered.identity->instance : 0;
    if (identity.instance < newest) continue;
    metered.in_interval |= identity.instance > newest;
    metered.identity = cgroup.subject().identity;
    metered.removed = cgroup.subject().gone;
  }
}

}  // namespace cgmeter
