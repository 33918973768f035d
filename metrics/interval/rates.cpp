#include "metrics/interval/rates.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

Measure divided(Measure dividend, Measure divisor) {
  return dividend && divisor > 0 ? Measure(*dividend / *divisor) : std::nullopt;
}

void add_statistics(const CgroupInterval& cgroup, RateRow& row) {
  // A reading takes a while, so a counter's interval may be a little longer than seconds().
  const auto share_of_time = [&](const Family& family) {
    const Measure share = cgroup.rate(family);
    return share ? std::min(share, Measure(1)) : share;
  };
  const auto bytes_per_second = [&](const Family& family) {
    return divided(cgroup.traffic(family), cgroup.seconds());
  };
  row.cpus = cgroup.rate(kCpuUsage);
  row.system_cpus = cgroup.rate(kCpuSystem);
  row.cpu_limit = cgroup.level(kCpuLimit);
  const Measure periods = cgroup.increase(kCfsPeriods);
  row.throttled = periods == 0 ? 0 : divided(cgroup.increase(kCfsThrottledPeriods), periods);
  const auto mean_threads = [&](auto by_cause) {
    if (by_cause) {
      for (double& seconds : *by_cause) seconds /= cgroup.seconds();
    }
    return by_cause;
  };
  row.waiting_threads = mean_threads(cgroup.waits());
  row.blocked_threads = mean_threads(cgroup.blocked());
  row.cpu_pressure = share_of_time(kCpuPressure);
  row.memory_pressure = share_of_time(kMemoryPressure);
  row.io_pressure = share_of_time(kIoPressure);
  row.working_set = cgroup.level(kWorkingSet);
  row.page_cache = cgroup.level(kMemoryCache);
  row.memory_limit = cgroup.level(kMemoryLimit);
  row.memory_share = divided(row.working_set, row.memory_limit);
  row.read = bytes_per_second(kDiskBytesRead);
  row.written = bytes_per_second(kDiskBytesWritten);
  row.received = bytes_per_second(kReceivedBytes);
  row.sent = bytes_per_second(kSentBytes);
  row.start_time = cgroup.level(kStartTime);
  row.cpu_seconds = cgroup.level(kCpuUsage);
  row.memory_peak = cgroup.level(kMemoryPeak);
  row.least_oom_kills = cgroup.level(kOomKills);
  // A workload or a container uses kOomKills, which may also include the kills carried over from
  // earlier cgroups with the same labels. Any other cgroup uses the kernel's hierarchical count.
  const bool is_whole = row.is_workload || row.identity->kind == SubjectKind::container;
  row.oom_kills = is_whole ? row.least_oom_kills : cgroup.level(kOomKillsInSubtree);
}

EventRate event_rate(const EventSum& sum, double seconds) {
  Measure coverage;
  if (sum.kind == PmuKind::software) {
    coverage = 1;
  } else if (sum.count.enabled > 0) {
    coverage = measured_share(sum.count);
  }
  if (coverage == 0) return {std::nullopt, coverage};
  return {divided(static_cast<double>(sum.count.value), seconds), coverage};
}

void add_events(const CgroupInterval& cgroup, RateRow& row) {
  const Interval& whole = cgroup.whole();
  const EventCatalog& catalog = *whole.later().events()->catalog;
  const SeriesCounts counts = whole.later().admits(kPerfEvents)
                                  ? whole.event_counts(cgroup.identity().instance)
                                  : SeriesCounts();
  for (const EventCatalog::Event& event : catalog.events) {
    const std::optional<EventSum> sum = sum_event(counts, catalog, event.name);
    row.events.push_back(sum ? event_rate(*sum, whole.event_seconds()) : EventRate());
    if (sum && !row.cpu_seconds && to_lower(event.name) == "cpu-clock" &&
        cgroup.identity().kind != SubjectKind::root)
      row.cpus = divided(row.events.back().per_second, 1e9);
  }
  for (const FormulaValue& formula : whole.formulas(cgroup.identity()))
    row.formulas.push_back(formula.value);
}

/// Gives each container its pod's row, and adds a row for a pod that has none.
void link_pods(const Interval& interval, std::vector<RateRow>& rows) {
  // Live cgroups precede removed cgroups in a reading, so a pod is marked as gone only if all of
  // its cgroups have been removed.
  std::map<std::string, size_t> pods;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].identity->kind == SubjectKind::pod) pods.emplace(rows[i].identity->pod_name(), i);
  }
  for (size_t i = 0; i < interval.cgroups().size(); ++i) {
    const Subject& subject = interval.cgroups()[i].subject();
    const Identity& container = *subject.identity;
    if (container.kind != SubjectKind::container) continue;
    if (subject.parent && rows[*subject.parent].identity->kind == SubjectKind::pod) {
      rows[i].pod = subject.parent;
    } else if (!container.pod.empty()) {
      const auto [pod, is_new] = pods.emplace(container.pod_name(), rows.size());
      rows[i].pod = pod->second;
      if (!is_new) continue;
      const Identity sum{.id = "pod:" + pod->first,
                         .pod = container.pod,
                         .pod_namespace = container.pod_namespace,
                         .kind = SubjectKind::pod};
      rows.push_back(
          {.identity = std::make_shared<Identity>(sum), .gone = subject.gone, .is_sum = true});
    }
  }
}

void add_to_pods(std::vector<RateRow>& rows) {
  const auto add = [](Measure& sum, Measure part) {
    if (part) sum = sum.value_or(0) + *part;
  };
  // A pod's own cgroup has no traffic: the sandbox holds the network namespace.
  std::vector<bool> has_own_network;
  has_own_network.reserve(rows.size());
  for (const RateRow& row : rows) has_own_network.push_back(row.received.has_value());
  for (const RateRow& container : rows) {
    if (!container.pod) continue;
    RateRow& pod = rows[*container.pod];
    add(pod.least_oom_kills, container.oom_kills);
    if (container.gone) continue;
    if (!has_own_network[*container.pod]) {
      add(pod.received, container.received);
      add(pod.sent, container.sent);
    }
    if (!pod.is_sum) continue;
    for (Measure RateRow::*field : {&RateRow::cpus, &RateRow::system_cpus, &RateRow::working_set,
                                    &RateRow::page_cache, &RateRow::read, &RateRow::written})
      add(pod.*field, container.*field);
  }
}

}  // namespace

std::vector<const Family*> rate_families() {
  return {&kCpuUsage,      &kCpuSystem,        &kCfsPeriods,    &kCfsThrottledPeriods,
          &kCpuWait,       &kCpuPressure,      &kIoPressure,    &kMemoryPressure,
          &kDiskBytesRead, &kDiskBytesWritten, &kReceivedBytes, &kSentBytes,
          &kBlocked};
}

std::vector<RateRow> rate_rows(const Interval& interval) {
  std::vector<RateRow> rows;
  rows.reserve(interval.cgroups().size());
  for (const CgroupInterval& cgroup : interval.cgroups()) {
    const Subject& subject = cgroup.subject();
    RateRow& row = rows.emplace_back(RateRow{subject.identity, subject.gone, subject.is_workload});
    add_statistics(cgroup, row);
    add_events(cgroup, row);
  }
  link_pods(interval, rows);
  add_to_pods(rows);
  return rows;
}

}  // namespace cgmeter
