#include "daemon/prometheus/search.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/container.h"
#include "daemon/prometheus/promql.h"
#include "daemon/prometheus/replay.h"
#include "daemon/workload_names.h"
#include "metrics/blocking_families.h"
#include "metrics/families.h"
#include "metrics/verdict/work_time.h"

namespace cgmeter {
namespace {

using Families = std::vector<const Family*>;

/// VictoriaMetrics takes a query of 16 KiB. A longer list of cgroups is left out, which only makes
/// the answer longer.
constexpr size_t kLongestIdMatcher = 12'000;
constexpr size_t kMostRoughSteps = 24;

std::string range_of(std::chrono::milliseconds length) {
  return fmt::format("[{}ms]", length.count());
}

/// How far back a point looks for a series' last value. A series may begin and end within a step.
std::string lookback_of(const TimeGrid& grid) {
  return range_of(std::max<std::chrono::milliseconds>(grid.step, std::chrono::minutes(5)));
}

/// Docker's restart count changes with the counters' reset, and must not hide that.
std::string labels_of_series() {
  return fmt::format("{}, id, container_label_restartcount, {}", kTargetLabels,
                     fmt::join(kSeriesLabels, ", "));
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
  // On Kubernetes the daemon leaves kWorkloadInfo out by default, and without BPF it has no waits.
  // The kubelet's containers then stand for the workloads.
  auto workloads = query_range(
      server_,
      fmt::format("group by ({0}) (last_over_time({1}{3})) or on (id) group by ({0}) "
                  "(last_over_time({2}{3}))",
                  names, selector(Families{&kWorkloadInfo, &kCpuWaitCaused}, ""),
                  selector(Families{&kCpuUsage}, R"(pod!="", container!="", image!="")"),
                  range_of(grid_.length())),
      {grid_.end});
  recording_.emplace(scrapes.get()).add_workloads(workloads.get());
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
  return query_range(server_,
                     fmt::format("max by (__name__, {}) (last_over_time({}{}))", labels_of_series(),
                                 selector(families, matcher), lookback_of(grid_)),
                     grid_);
}

// A pod is taken whole, so that a few characters of its UID do for the pod and its containers.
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
      if (cgroup.is_workload && !cgroup.identity->workload.ends_with("/POD"))
        workloads.push_back({&node, cgroup.identity.get()});
    }
  }
  return workloads;
}

// As Holdup::rank(), from sums that Prometheus makes. A workload that lost nothing is left out.
std::map<Search::Workload, double> Search::rough_ranks(const std::string& matcher) {
  const size_t steps = std::clamp<size_t>(grid_.steps / 4, 1, kMostRoughSteps);
  const TimeGrid grid{grid_.end, grid_.length() / static_cast<int64_t>(steps), steps};
  const auto sum = [&](const Families& families, const std::string& more = "") {
    const std::string both =
        more.empty() || matcher.empty() ? more + matcher : more + ", " + matcher;
    return fmt::format("sum by ({}, id) (last_over_time({}{}))", kTargetLabels,
                       selector(families, both), lookback_of(grid));
  };
  enum { cpu, lost, stalled, events, kinds };
  std::array<std::future<QueryResult>, kinds> sums{
      query_range(server_, sum({&kCpuUsage}), grid),
      query_range(server_, sum({&kCpuWait, &kCpuLost, &kBlocked}, R"(cause!="idle")"), grid),
      query_range(server_, sum({&kCpuPressure, &kMemoryPressure, &kIoPressure, &kCfsThrottled}),
                  grid),
      query_range(server_, sum({&kOomKills, &kRefusedForks}) + " > 0", grid)};
  std::map<Workload, std::vector<std::array<double, kinds>>> increases;
  std::set<Workload> has_waits;
  for (size_t kind = 0; kind < kinds; ++kind) {
    for (const RecordedSeries& series : sums.at(kind).get()) {
      const RecordedNode* node = recording_->node_of(series);
      if (node == nullptr || !node->cgroups.contains(series.label("id"))) continue;
      const Workload workload{node, node->cgroups.at(series.label("id")).identity.get()};
      if (kind == lost) has_waits.insert(workload);
      auto& by_step = increases.try_emplace(workload, steps + 1).first->second;
      const GridValues gains = rough_increases(series.values);
      for (size_t i = 0; i <= steps; ++i)
        by_step[i].at(kind) = std::max(by_step[i].at(kind), gains[i]);
    }
  }
  // No verdict is given for less than 1% of an interval, which may be as short as a step.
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
  std::map<Workload, double> ranks = rough_ranks(id_matcher(ids_of(workloads)));
  std::ranges::stable_sort(workloads, std::greater(),
                           [&](const Workload& each) { return ranks[each]; });
  // A rough step waters a short loss down, by as much as the step is longer.
  const double least_rank =
      kLeastShare / static_cast<double>(std::max<size_t>(grid_.steps / kMostRoughSteps, 1));
  size_t left_out = 0;
  for (; workloads.size() > most; workloads.pop_back()) {
    if (ranks[workloads.back()] >= least_rank) ++left_out;
  }

  Ids ids = ids_of(workloads);
  const std::string of_victims = id_matcher(ids);
  auto culprits = query_series(culprit_families(), of_victims);
  std::map<const Family*, std::future<QueryResult>> first_values;
  for (const Family* family : culprit_families()) {
    first_values[family] =
        query_range(server_,
                    fmt::format("min by ({}) (min_over_time({}{}))", labels_of_series(),
                                selector(Families{family}, of_victims), lookback_of(grid_)),
                    grid_);
  }
  for (auto& [family, least] : first_values) recording_->add_first_values(*family, least.get());
  const QueryResult blamed = culprits.get();
  const Ids victims = ids;
  for (const RecordedSeries& series : blamed) {
    if (victims.contains(series.label("id")) && series.label("neighbor_id").starts_with('/'))
      ids.insert(series.label("neighbor_id"));
  }

  const std::string of_all = id_matcher(ids);
  auto lifetimes = query_range(
      server_,
      fmt::format("group by ({}, id) ({})", kTargetLabels,
                  selector(Families{&kWorkloadInfo, &kCpuWaitCaused, &kCpuUsage}, of_all)),
      grid_);
  auto series = query_series(replayed_families(), of_all);
  recording_->add_lifetimes(lifetimes.get());
  recording_->add_series(replayed_families(), series.get());
  recording_->add_series(culprit_families(), blamed);
  return left_out;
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
