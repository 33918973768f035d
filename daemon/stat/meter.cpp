#include "daemon/stat/meter.h"

#include <algorithm>

#include "metrics/families.h"

namespace cgmeter {
namespace {

/// In the order of Usage::Time.
constexpr std::array kTimeFamilies{&kCpuUser,     &kCpuSystem,      &kCfsThrottled,
                                   &kCpuPressure, &kMemoryPressure, &kIoPressure};

std::vector<Usage::Times> times_by_subject(const Reading& reading) {
  std::vector<Usage::Times> times(reading.subjects().size());
  for (size_t kind = 0; kind < Usage::kTimes; ++kind) {
    for (const Sample& sample : reading.samples(*kTimeFamilies.at(kind)))
      times[sample.subject].at(kind) = sample.bits;
  }
  return times;
}

std::vector<std::optional<uint64_t>> values_by_subject(const Reading& reading,
                                                       const Family& family) {
  std::vector<std::optional<uint64_t>> values(reading.subjects().size());
  for (const Sample& sample : reading.samples(family)) values[sample.subject] = sample.bits;
  return values;
}

/// The kernel's peak covers the cgroup's whole life, so it is the period's only if it has risen.
void add_memory(MeteredCgroup& metered, std::optional<uint64_t> used,
                std::optional<uint64_t> peak) {
  std::optional<MemoryPeak> found;
  if (used) found = {*used, MemoryPeak::sampled};
  if (peak && *peak > metered.last_peak.value_or(metered.is_new ? 0 : *peak))
    found = {*peak, MemoryPeak::kernel};
  if (peak) metered.last_peak = peak;
  for (Usage* usage : {&metered.interval, &metered.total})
    usage->memory = std::max(usage->memory, found);
}

}  // namespace

void add_counts(SeriesCounts& sum, const SeriesCounts& counts) {
  sum.resize(std::max(sum.size(), counts.size()));
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i]) sum[i] = sum[i].value_or(Count{}) += *counts[i];
  }
}

Meter::Meter(Monitor& monitor) : monitor_(monitor) {
  monitor.report_every_instance();
  latest_ = monitor.read();
  add_reading(nullptr);
  restart([](const MeteredCgroup&) { return true; });
}

void Meter::restart(const std::function<bool(const MeteredCgroup&)>& which) {
  started_ = interval_started_ = latest_->monotonic_time();
  for (auto& [id, metered] : by_id_) {
    if (which(metered)) metered.interval = metered.total = {};
  }
}

void Meter::sample() {
  const auto earlier = std::exchange(latest_, monitor_.read());
  add_reading(earlier.get());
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

void Meter::add_reading(const Reading* earlier) {
  const Reading& before = earlier != nullptr ? *earlier : *latest_;
  const std::vector<Usage::Times> times = times_by_subject(*latest_);
  const auto memory = values_by_subject(*latest_, kMemoryUsage);
  const auto peaks = values_by_subject(*latest_, kMemoryPeak);
  for (SubjectIndex i = 0; i < latest_->machine(); ++i) {
    const Subject& subject = latest_->subjects()[i];
    const uint64_t instance = subject.identity->instance;
    MeteredCgroup& metered = by_id_[subject.identity->id];
    const SeriesCounts counts =
        counts_between(before.events()->row(instance), latest_->events()->row(instance));
    add_counts(metered.interval.counts, counts);
    add_counts(metered.total.counts, counts);

    // Everything but the counts comes from the newest instance of the path.
    const uint64_t followed = metered.identity ? metered.identity->instance : 0;
    if (instance < followed) continue;
    if (instance > followed) {
      metered.in_interval = true;
      metered.last_times = {};
      metered.last_peak.reset();
      metered.last_timed = before.monotonic_time();
      metered.is_new = earlier != nullptr;
    }
    metered.identity = subject.identity;
    metered.removed = subject.gone;
    if (times[i] != Usage::Times{}) add_times(metered, times[i]);
    add_memory(metered, memory[i], peaks[i]);
  }
}

void Meter::add_times(MeteredCgroup& metered, const Usage::Times& times) const {
  for (size_t kind = 0; kind < Usage::kTimes; ++kind) {
    const std::optional<uint64_t>& now = times.at(kind);
    if (!now) continue;
    // Throttled time only appears once a quota is set, and then includes time under earlier quotas.
    const uint64_t before = metered.last_times.at(kind).value_or(metered.is_new ? 0 : *now);
    metered.last_times.at(kind) = std::max(before, *now);
    for (Usage* usage : {&metered.interval, &metered.total}) {
      usage->times.at(kind) = usage->times.at(kind).value_or(0) + (*now - std::min(before, *now));
    }
  }
  const double seconds =
      seconds_since(std::exchange(metered.last_timed, latest_->monotonic_time()));
  metered.interval.timed_seconds += seconds;
  metered.total.timed_seconds += seconds;
}

}  // namespace cgmeter
