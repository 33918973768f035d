#include "daemon/prometheus/search.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/container.h"
#include "collectors/tree/continuity.h"
#include "daemon/prometheus/promql.h"
#include "daemon/prometheus/replay.h"
#include "daemon/workload_names.h"
#include "metrics/blocking_families.h"
#include "metrics/families.h"
#include "metrics/verdict/work_time.h"

namespace cgmeter {
namespace {

using Families = std::vector<const Family*>;

/// In bytes. VictoriaMetrics limits a query to 16 KiB. A longer `id` matcher is omitted from the
/// query, which only makes the response larger.
constexpr size_t kLongestIdMatcher = 12'000;
constexpr size_t kMaxRoughSteps = 24;

std::string range_of(std::chrono::milliseconds length) {
  return fmt::format("[{}ms]", length.count());
}

/// The range for last_over_time() at each point: five minutes, or the step if that is longer, so
/// that a series that begins and ends within one step is not missed.
std::string lookback_of(const TimeGrid& grid) {
  return range_of(std::max<std::chrono::milliseconds>(grid.step, std::chrono::minutes(5)));
}

/// The labels that queries aggregate by. Docker's restart count is among them, because that label
/// changes when the counters reset. Without the label, `max by` would merge the old series with the
/// new one and hide the reset.
std::string labels_of_series() {
  return fmt::format("{}, id, container_label_restartcount, {}", kTargetLabels,
                     fmt::join(kSeriesLabels, ", "));
}

/// Either matcher may be empty.
std::string both(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ", " + second;
}

std::string last_values(const std::string& selector, const std::string& range) {
  return fmt::format("max by (__name__, {}) (last_over_time({}{}))", labels_of_series(), selector,
                     range);
}

std::set<std::string> ids_of(const std::vector<Search::Workload>& workloads) {
  std::set<std::string> ids;
  for (const Search::Workload& each : workloads) ids.insert(each.identity->id);
  return ids;
}

}  // namespace

Search::Search(const RemoteServer& server, const TimeGrid& grid, std::vector<std::string> scope)
    : server_(server), grid_(grid), scope_(std::move(scope)) {
  auto scrapes = query_range(
      server_,
      fmt::format("timestamp({}) or timestamp({}) or timestamp({})",
                  selector(Families{&kHostInfo}, ""), selector(Families{&kBuildInfo}, ""),
                  selector(Families{&kCollectorSuccess}, R"(collector="blocking")")),
      grid_);
  const std::string names = fmt::format("{}, id, name, namespace, pod, container, workload, {}",
                                        kTargetLabels, fmt::join(kServiceLabels, ", "));
  // Fall back to the containers in the kubelet's CPU usage series. On Kubernetes the daemon doesn't
  // export kWorkloadInfo by default, and without BPF it doesn't export kCpuWaitCaused either.
  auto workloads = query_range(
      server_,
      fmt::format("group by ({0}) (last_over_time({1}{3})) or on (id) group by ({0}) "
                  "(last_over_time({2}{3}))",
                  names, selector(Families{&kWorkloadInfo, &kCpuWaitCaused}, ""),
                  selector(Families{&kCpuUsage}, R"(pod!="", container!="", image!="")"),
                  range_of(grid_.length())),
      {grid_.end});
  auto blocked =
      query_range(server_,
                  fmt::format("count(last_over_time({}{}))", selector(Families{&kBlocked}, ""),
                              range_of(grid_.length() + std::chrono::minutes(5))),
                  {grid_.end});
  recording_.emplace(scrapes.get()).add_workloads(workloads.get());
  // A missing series of blocked time normally means 0. But if no workload on any node has such a
  // series, a filter or a relabeling rule may have dropped the family, so treat blocked time as not
  // measured.
  if (blocked.get().empty()) {
    for (auto& [name, node] : recording_->nodes()) node.measures_blocking = false;
  }
  for (const auto& [name, node] : recording_->nodes()) {
    for (const auto& [id, cgroup] : node.cgroups) known_ids_.insert(id);
  }
}

std::string Search::selector(std::span<const Family* const> families,
                             const std::string& matcher) const {
  std::vector<std::string> names;
  for (const Family* family : families) names.emplace_back(family->name);
  std::vector<std::string> matchers{
      label_matcher("__name__", names.size() > 1 ? "=~" : "=", join(names, "|"))};
  matchers.insert(matchers.end(), scope_.begin(), scope_.end());
  if (!matcher.empty()) matchers.push_back(matcher);
  return "{" + join(matchers, ", ") + "}";
}

std::future<QueryResult> Search::query_series(std::span<const Family* const> families,
                                              const std::string& matcher) const {
  return query_range(server_, last_values(selector(families, matcher), lookback_of(grid_)), grid_);
}

// min_over_time() and max_over_time() drop the metric name, so label_replace() restores it.
std::string Search::extreme_of(std::string_view which, const Family& family,
                               const std::string& matcher, const std::string& range) const {
  return fmt::format(
      R"(label_replace({0} by ({1}) ({0}_over_time({2}{3})), "__name__", "{4}", "", ""))", which,
      labels_of_series(), selector(Families{&family}, matcher), range, family.name);
}

// Returns a matcher for the cgroups in `ids`, their descendants and their ancestors, or "" if the
// matcher would be too long. A container's whole pod is matched, so that a few characters of the
// pod's UID cover the pod and all its containers.
std::string Search::id_matcher(const Ids& ids) const {
  Ids subtrees;
  Ids ancestors;
  for (std::string_view id : ids) {
    if (classify_cgroup(parent_cgroup(id)).kind == CgroupRole::pod) id = parent_cgroup(id);
    subtrees.emplace(id);
    for (id = parent_cgroup(id); id.size() > 1; id = parent_cgroup(id)) ancestors.emplace(id);
  }
  const std::string matcher =
      label_matcher("id", "=~", pattern_of_ids(ancestors, subtrees, known_ids_));
  return matcher.size() <= kLongestIdMatcher ? matcher : "";
}

std::vector<Search::Workload> Search::workloads() const {
  std::vector<Workload> workloads;
  for (const auto& [name, node] : recording_->nodes()) {
    for (const auto& [id, cgroup] : node.cgroups) {
      if (cgroup.is_workload && !cgroup.identity->is_sandbox)
        workloads.push_back({&node, cgroup.identity.get()});
    }
  }
  return workloads;
}

// Estimates each workload's Holdup::rank() from sums that Prometheus computes on a coarser grid.
// Workloads that lost nothing are omitted.
std::map<Search::Workload, double> Search::rough_ranks(const std::string& matcher) {
  const size_t steps = std::clamp<size_t>(grid_.steps / 4, 1, kMaxRoughSteps);
  const TimeGrid grid{grid_.end, grid_.length() / static_cast<int64_t>(steps), steps};
  // The range is a minute longer than the step, to include the last scrape before the step.
  const auto increase = [&](const Family& family, const std::string& more = "") {
    return fmt::format("increase({}{})", selector(Families{&family}, both(more, matcher)),
                       range_of(grid.step + std::chrono::minutes(1)));
  };
  const auto sum = [&](const std::string& expression, std::string_view filter = "") {
    return query_range(
        server_, fmt::format("sum by ({}, id) ({}){}", kTargetLabels, expression, filter), grid);
  };
  enum { cpu, lost, stalled, events, kinds };
  std::array<std::future<QueryResult>, kinds> sums{
      sum(increase(kCpuUsage)),
      sum(join({increase(kCpuWait, R"(cause!="idle")"), increase(kCpuLost), increase(kBlocked)},
               " or ")),
      sum(join({increase(kCpuPressure), increase(kMemoryPressure), increase(kIoPressure)}, " + ") +
          " or " + increase(kCfsThrottled)),
      // Fetch the raw counts, because increase() misses an event that is already counted in a
      // series' first sample.
      sum(fmt::format("last_over_time({}{})",
                      selector(Families{&kOomKills, &kRefusedForks}, matcher), lookback_of(grid)),
          " > 0")};
  std::map<Workload, std::vector<std::array<double, kinds>>> increases;
  std::set<Workload> has_waits;
  for (size_t kind = 0; kind < kinds; ++kind) {
    for (const RecordedSeries& series : sums.at(kind).get()) {
      const RecordedNode* node = recording_->node_of(series);
      if (node == nullptr || !node->cgroups.contains(series.label("id"))) continue;
      const Workload workload{node, node->cgroups.at(series.label("id")).identity.get()};
      if (kind == lost) has_waits.insert(workload);
      auto& by_step = increases.try_emplace(workload, steps + 1).first->second;
      const GridValues gains = kind == events ? rough_increases(series.values) : series.values;
      for (size_t i = 1; i <= steps; ++i)
        by_step[i].at(kind) = std::fmax(by_step[i].at(kind), gains[i]);
    }
  }
  // Ignore a loss of under 1% of a step of the full grid. A holdup needs a loss of at least 1% of
  // its interval, and an interval may be as short as that step.
  const double least = 0.01 * std::chrono::duration<double>(grid_.step).count();
  std::map<Workload, double> ranks;
  for (const auto& [workload, by_step] : increases) {
    double rank = 0;
    for (const auto& step : by_step) {
      const double seconds = step[has_waits.contains(workload) ? lost : stalled];
      if (seconds >= least) rank = std::max(rank, seconds / (seconds + step[cpu]));
      if (step[events] > 0) rank = 2;
    }
    if (rank > 0) ranks[workload] = rank;
  }
  return ranks;
}

size_t Search::fetch_worst(std::vector<Workload>& workloads, size_t most) {
  // A query in rough_ranks() repeats the matcher up to four times, hence the lower limit.
  const std::string of_asked = id_matcher(ids_of(workloads));
  std::map<Workload, double> ranks =
      rough_ranks(of_asked.size() <= kLongestIdMatcher / 4 ? of_asked : "");
  std::ranges::stable_sort(workloads, std::greater(),
                           [&](const Workload& each) { return ranks[each]; });
  // A step of rough_ranks() spans several steps of the full grid, which dilutes the share of a
  // short loss by that factor. Lower the threshold accordingly.
  const double least_rank =
      kMinShare / static_cast<double>(std::max<size_t>(grid_.steps / kMaxRoughSteps, 1));
  size_t left_out = 0;
  for (; workloads.size() > most; workloads.pop_back()) {
    if (ranks[workloads.back()] >= least_rank) ++left_out;
  }

  const Ids victims = ids_of(workloads);
  const QueryResult blamed = fetch_culprits(id_matcher(victims));
  Ids ids = victims;
  for (const RecordedSeries& series : blamed) {
    if (victims.contains(series.label("id")) && series.label("neighbor_id").starts_with('/'))
      ids.insert(series.label("neighbor_id"));
  }
  fetch_series(id_matcher(ids));
  recording_->add_series(culprit_families(), blamed);
  return left_out;
}

QueryResult Search::fetch_culprits(const std::string& matcher) {
  auto culprits = query_series(culprit_families(), matcher);
  std::map<const Family*, std::future<QueryResult>> first_values;
  for (const Family* family : culprit_families())
    first_values[family] =
        query_range(server_, extreme_of("min", *family, matcher, lookback_of(grid_)), grid_);
  for (auto& [family, least] : first_values) recording_->add_first_values(least.get());
  return culprits.get();
}

void Search::fetch_series(const std::string& matcher) {
  Families latest = replayed_families();
  std::erase(latest, &kPeakDemand);
  Families carried = latest;
  std::erase_if(carried, [](const Family* family) { return family->type != Family::counter; });
  const auto query_times = [&](const Families& families) {
    return query_range(
        server_,
        fmt::format("max by ({}, id) (timestamp({}))", kTargetLabels, selector(families, matcher)),
        grid_);
  };
  auto lifetimes = query_times({&kWorkloadInfo, &kCpuWaitCaused});
  auto times = query_times({&kCpuUsage});
  // Fetch the totals from before the first point, which a recreated cgroup continues. Pods are
  // skipped, because a pod's container is never recreated with the same labels.
  auto earlier = query_range(server_,
                             last_values(selector(carried, both(matcher, R"(id!~".*/kubepods.*")")),
                                         range_of(2 * Continuity::kWaitingTime)),
                             {grid_.start()});
  auto peaks = query_range(server_,
                           extreme_of("max", kPeakDemand, matcher,
                                      range_of(std::max<std::chrono::milliseconds>(
                                          grid_.step, std::chrono::minutes(1)))),
                           grid_);
  auto series = query_series(latest, matcher);
  recording_->add_lifetimes(lifetimes.get());
  recording_->add_sample_times(times.get());
  recording_->add_first_values(earlier.get());
  recording_->add_series(latest, series.get());
  recording_->add_series(Families{&kPeakDemand}, peaks.get());
}

void Search::fetch_neighbors(const std::set<const RecordedNode*>& nodes) {
  std::set<std::string> instances;
  for (auto& [name, node] : recording_->nodes()) {
    if (!nodes.contains(&node)) continue;
    instances.insert(node.instances.begin(), node.instances.end());
    node.has_all_cgroups = true;
  }
  const Families families{&kMemoryUsage, &kMemoryFailcnt, &kEventsHigh, &kDiskBytesRead,
                          &kDiskBytesWritten};
  recording_->add_series(
      families,
      query_series(families, label_matcher("instance", "=~", pattern_of(instances))).get());
}

}  // namespace cgmeter
