#include <sys/resource.h>

#include <algorithm>

#include "base/text.h"
#include "collectors/kernel/paranoid.h"
#include "collectors/perf/cgroup/container_matcher.h"
#include "collectors/perf/perf_collector.h"
#include "daemon/findings.h"
#include "daemon/privileges.h"

namespace cgmeter {
namespace {

Finding::Level level_of(const PerfPlan::Shortfall& shortfall) {
  return shortfall.by_default ? Finding::warning : Finding::failure;
}

Finding permissions_finding(const PerfPlan& plan, const Paths& paths) {
  Finding::Level level = Finding::ok;
  for (const PerfPlan::Shortfall& shortfall : plan.shortfalls) {
    if (shortfall.kind == PerfPlan::Shortfall::not_permitted) {
      level = std::max(level, level_of(shortfall));
    }
  }
  return {level, "permissions",
          fmt::format("has {}; perf_event_paranoid is {}", perf_capabilities_in_effect(),
                      Paranoid(paths.procfs).text())};
}

Finding pmu_finding(const Topology& topology) {
  std::vector<std::string> names;
  for (const Pmu* pmu : topology.core_pmus()) names.push_back(pmu->name);
  if (names.empty())
    return {Finding::note, "pmu", "no PMU, so only software events can be counted"};
  const auto uncore = std::ranges::count(topology.pmus, PmuKind::uncore, &Pmu::kind);
  return {
      Finding::ok, "pmu",
      fmt::format("{} on {} CPUs, and {} uncore", join(names, ", "), topology.cpus.size(), uncore)};
}

void add_working_events(const PerfPlan& plan, std::vector<Finding>& findings) {
  std::vector<CounterGroup> groups = plan.all_groups();
  std::erase_if(groups, [&](const CounterGroup& group) { return plan.is_unschedulable(group); });
  for (const std::string& event : plan.events) {
    std::vector<std::string> pmus;
    for (const CounterGroup& group : groups) {
      if (std::ranges::count(group.members, event, &CounterGroup::Member::event) > 0 &&
          std::ranges::count(pmus, group.pmu) == 0)
        pmus.push_back(group.pmu);
    }
    if (pmus.empty()) continue;
    findings.push_back(
        {Finding::ok, kEventsTopic, fmt::format("{} ({})", event, join(pmus, ", "))});
  }
  std::map<std::string, std::vector<std::string>> metrics_by_group;
  for (const GroupMetric& metric : plan.all_metrics())
    metrics_by_group[metric.group].push_back(metric.name);
  for (const auto& [group, metrics] : metrics_by_group) {
    findings.push_back(
        {Finding::ok, kEventsTopic, fmt::format("group {}: {}", group, join(metrics, ", "))});
  }
}

void add_shortfalls(const PerfPlan& plan, std::vector<Finding>& findings) {
  for (const Finding::Level level : {Finding::warning, Finding::failure}) {
    std::vector<PerfPlan::Shortfall> shortfalls = plan.shortfalls;
    std::erase_if(shortfalls, [&](const auto& shortfall) { return level_of(shortfall) != level; });
    for (const Error& error : group_by_cause(shortfalls)) {
      findings.push_back(to_finding(level, kEventsTopic, error));
    }
  }
}

/// Adds findings for events that count nothing although the plan has no shortfall for them: the
/// events open without an error, or are never tried.
void add_uncounted(const CollectorContext& context, const PerfStatus& status,
                   std::vector<Finding>& findings) {
  if (!status.silent_events.empty()) {
    findings.push_back(
        {Finding::warning, kEventsTopic,
         join({status.silent_events.begin(), status.silent_events.end()}, ", ") +
             ": nothing counted so far, so shown as not measured; a hypervisor may filter events",
         "`cgmeter check --measure` gives them something to count"});
  }
  if (status.backend.kind == Backend::none) return;
  if (status.topology.cpus_of("software").empty()) {
    findings.push_back(not_for_log({Finding::failure, kEventsTopic, kNoChosenCpuOnline}));
  }
  const bool opens_per_cgroup =
      status.backend.descriptors_per_container > 0 || !status.plan.extras.empty();
  const auto why = why_children_lack_perf(context.files.mounts());
  if (why && opens_per_cgroup && context.faults.has_occurred(Fault::perf_open)) {
    findings.push_back(not_for_log(to_finding(Finding::failure, kBackendTopic, *why)));
  }
}

/// Uses the root cgroup's latest reading: the root is never idle, and it shares the hardware
/// counters with every other cgroup.
void add_measured_multiplexing(const PerfCollector& perf, const PerfStatus& status,
                               const Cgroup& root, std::vector<Finding>& findings) {
  const EventCounts& counts = perf.latest();
  const EventCounts::Row& row = counts.row(root.instance);
  std::optional<double> least;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    const auto& [total, ratio, counted] = row.cells[i];
    const EventSeries& series = counts.catalog->series[i];
    if (!counted || total.enabled == 0 || series.kind == PmuKind::software) continue;
    if (status.silent_events.contains(series.event)) continue;
    least = std::min(least.value_or(1), ratio);
  }
  if (least) findings.push_back(not_for_log(multiplexing_finding(*least)));
}

Finding descriptors_finding(const CollectorContext& context, const PerfStatus& perf) {
  const BackendStatus& status = perf.backend;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const size_t each = status.descriptors_per_container;
  if (each == 0 && status.cgroups_waiting > 0) {
    return {Finding::failure, kDescriptorsTopic,
            fmt::format("too few descriptors for {} of the cgroups that perf.extra chooses",
                        status.cgroups_waiting),
            "Choose fewer, or raise --perf.max-descriptors and the limit on open files"};
  }
  if (each == 0) {
    return {Finding::ok, kDescriptorsTopic,
            fmt::format("{} for events, whatever the number of cgroups; the limit is {}",
                        status.descriptors, limit.rlim_cur)};
  }
  const size_t budget = descriptor_budget(context);
  const std::string account =
      fmt::format("{} of a budget of {} in use, {} for each container; the limit is {}",
                  status.descriptors, budget, each, limit.rlim_cur);
  if (status.cgroups_waiting == 0) {
    return {Finding::ok, kDescriptorsTopic,
            fmt::format("{}. Room for {} more containers", account,
                        (budget - std::min(budget, status.descriptors)) / each)};
  }
  return {
      Finding::failure, kDescriptorsTopic,
      fmt::format("too few descriptors: {}. Cgroups without counters: {}, which need up to {} more",
                  account, status.cgroups_waiting, status.cgroups_waiting * each),
      budget < context.settings.perf.max_descriptors
          ? "Raise the limit on open files (ulimit -Hn, LimitNOFILE=), select fewer cgroups, "
            "or use --perf.backend=bpf"
          : "Raise --perf.max-descriptors, select fewer cgroups, or use --perf.backend=bpf"};
}

/// An error for each entry of perf.extra that matches no selected cgroup.
std::vector<Error> extras_without_match(const CollectorContext& context) {
  std::vector<Error> errors;
  const std::vector<ExtraSettings>& extras = context.settings.perf.extras;
  for (size_t i = 0; i < extras.size(); ++i) {
    const ContainerMatcher matcher(extras[i].match);
    bool has_match = false;
    for_each_cgroup(context.tree.root(), [&](const Cgroup& cgroup) {
      has_match = has_match || (cgroup.selected && matcher.matches(cgroup));
    });
    if (has_match) continue;
    errors.push_back(
        {0, fmt::format("entry {} of perf.extra matches no selected cgroup now", i + 1),
         "unless its container starts later, check its patterns: each must match a whole value"});
  }
  return errors;
}

}  // namespace

void check_perf(const CollectorContext& context, const PerfCollector* perf,
                std::vector<Finding>& findings) {
  if (perf == nullptr) {
    const PerfSettings& asked = context.settings.perf;
    const bool named = !asked.events.empty() || !asked.groups.empty() ||
                       !asked.cadvisor_file.empty() || !asked.extras.empty();
    findings.push_back({named ? Finding::failure : Finding::note, kEventsTopic,
                        "the perf collector is off", named ? "Turn it on: --collector.perf" : ""});
    return;
  }
  const PerfStatus status = perf->status();
  // Not logged, because the log already lists the events that these permissions deny, with the
  // remedy.
  findings.push_back(not_for_log(permissions_finding(status.plan, context.settings.paths)));
  findings.push_back(pmu_finding(status.topology));
  add_working_events(status.plan, findings);
  add_shortfalls(status.plan, findings);
  for (const Error& error : extras_without_match(context))
    findings.push_back(to_finding(Finding::warning, kEventsTopic, error));
  add_uncounted(context, status, findings);
  add_measured_multiplexing(*perf, status, context.tree.root(), findings);
  if (status.plan.all_groups().empty()) return;
  findings.push_back(
      {Finding::ok, kBackendTopic,
       fmt::format("{}: {}", backend_name(status.backend.kind), status.backend_reason)});
  findings.push_back(not_for_log(descriptors_finding(context, status)));
}

Finding multiplexing_finding(double share) {
  constexpr double kNotMultiplexed = 0.99;
  if (share >= kNotMultiplexed) {
    return {Finding::ok, kMultiplexingTopic, "none: every hardware event has a counter to itself"};
  }
  return {Finding::warning, kMultiplexingTopic,
          fmt::format("hardware events take turns, some for {:.0f}% of the time, so their counts "
                      "are estimates",
                      100 * share),
          "Count fewer events"};
}

}  // namespace cgmeter
