#include "daemon/prometheus/recording.h"

#include <algorithm>

#include "base/text.h"
#include "collectors/runtime/container.h"
#include "collectors/runtime/workload_path.h"
#include "daemon/workload_names.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

std::string target_of(const RecordedSeries& series) {
  return join({series.label("cluster"), series.label("node"), series.label("job"),
               series.label("instance")},
              "\n");
}

/// The node's name, prefixed with the cluster's, as one Prometheus may hold several clusters.
std::string node_name_in(const RecordedSeries& series) {
  const std::string& cluster = series.label("cluster");
  const std::string& node = series.label("node");
  return (cluster.empty() ? "" : cluster + "/") + (node.empty() ? series.label("instance") : node);
}

std::string key_of_series(const RecordedSeries& series) {
  std::string key;
  for (const auto& [name, value] : series.labels)
    key.append(name).append("\n").append(value).append("\n");
  return key;
}

/// `has_container_labels` is false if the label `container` is dropped from the series' target. A
/// missing label then doesn't mark a sandbox.
std::shared_ptr<const Identity> identity_in(const RecordedSeries& series,
                                            bool has_container_labels) {
  const std::string& id = series.label("id");
  const CgroupRole role = classify_cgroup(id);
  const WorkloadRole by_path = classify_workload(id);
  Identity identity{.id = id,
                    .name = series.label("name"),
                    .container = series.label("container"),
                    .pod = series.label("pod"),
                    .pod_namespace = series.label("namespace"),
                    .kind = role.kind == CgroupRole::pod ? SubjectKind::pod : SubjectKind::cgroup,
                    .runtime_id = role.id,
                    .instance = std::hash<std::string>()(id),
                    .workload_kind = by_path.kind,
                    .workload = series.label("workload")};
  for (const std::string_view label : kServiceLabels)
    identity.labels.add(label, series.label(label));
  if (role.kind == CgroupRole::container) {
    identity.kind = SubjectKind::container;
  } else {
    // Only containers keep these labels. A PodMonitor attaches the container, pod and namespace of
    // the daemon's own pod to every series that lacks them.
    identity.container = identity.pod = identity.pod_namespace = "";
  }
  if (identity.workload.empty() && !identity.pod.empty()) {
    const std::string unnamed = has_container_labels ? std::string(kSandboxName) : by_path.name;
    identity.workload = fmt::format("{}/{}", identity.pod_name(),
                                    identity.container.empty() ? unnamed : identity.container);
  }
  identity.is_sandbox = role.kind == CgroupRole::container &&
                        identity.workload.ends_with(fmt::format("/{}", kSandboxName));
  if (identity.workload.empty())
    identity.workload = identity.name.empty() ? by_path.name : identity.name;
  return std::make_shared<Identity>(std::move(identity));
}

void note_points(std::vector<bool>& known, const GridValues& values) {
  known.resize(values.size());
  for (size_t point = 0; point < values.size(); ++point) {
    if (is_known(values[point])) known[point] = true;
  }
}

void raise_to(GridValues& largest, const GridValues& values) {
  largest.resize(values.size(), NAN);
  std::ranges::transform(largest, values, largest.begin(),
                         [](double a, double b) { return std::fmax(a, b); });
}

/// Whether the workload started in the step that ends at `point`, as opposed to an older workload
/// whose series first appear there. Without a start time, a workload counts as new if it was not
/// exported at the previous point.
bool began_in_step(const RecordedNode& node, const RecordedCgroup& cgroup, size_t point) {
  if (!cgroup.is_workload || !is_known(node.scraped_at[point - 1])) return false;
  if (const auto start = cgroup.figures.find({&kStartTime, ""}); start != cgroup.figures.end())
    return start->second.values[point] >= node.scraped_at[point - 1] - 1;
  return !cgroup.is_exported_at(point - 1);
}

}  // namespace

// Targets without a `node` label are matched to nodes by `boot_id`, because two jobs may scrape one
// host under different `instance` addresses.
Recording::Recording(const QueryResult& scrapes) {
  std::map<std::string, std::string> names_by_boot;
  std::map<std::string, std::string> names_by_target;
  for (const RecordedSeries& series : scrapes) {
    if (!series.label("node").empty())
      names_by_boot.emplace(series.label("boot_id"), node_name_in(series));
  }
  for (const RecordedSeries& series : scrapes) {
    if (!series.label("node").empty() || series.label("boot_id").empty()) continue;
    const auto alias = names_by_target.find(target_of(series));
    const auto boot = names_by_boot.emplace(series.label("boot_id"), alias != names_by_target.end()
                                                                         ? alias->second
                                                                         : node_name_in(series));
    names_by_target.emplace(target_of(series), boot.first->second);
  }
  for (const RecordedSeries& series : scrapes) {
    const std::string target = target_of(series);
    const std::string& name = names_by_target.emplace(target, node_name_in(series)).first->second;
    RecordedNode& node = nodes_[name];
    node.name = name;
    by_target_[target] = &node;
    raise_to(scrape_times_by_target_[target], series.values);
    raise_to(node.scraped_at, series.values);
    note_points(was_scraped_[target], series.values);
    node.measures_blocking |= !series.label("collector").empty();
    if (const auto page_bytes = parse_unsigned(series.label("page_bytes"))) {
      node.host.page_bytes = *page_bytes;
      node.host.cpu_is_v2 = series.label("cpu_cgroup") == "v2";
      node.host.io_is_v2 = series.label("io_cgroup") == "v2";
      node.host.memory_is_v2 = series.label("memory_cgroup") == "v2";
    }
  }
}

// A kubelet's target is matched to a daemon's node by the node's name, if both jobs use the same
// name. Otherwise it is matched by the pod UID or container ID in the series' cgroup path, since
// each ID exists on only one node.
RecordedNode* Recording::node_of(const RecordedSeries& series) {
  const std::string target = target_of(series);
  if (const auto known = by_target_.find(target); known != by_target_.end()) return known->second;
  if (const auto named = nodes_.find(node_name_in(series));
      named != nodes_.end() && !named->second.scraped_at.empty())
    return by_target_[target] = &named->second;
  const auto holder = by_runtime_id_.find(classify_cgroup(series.label("id")).id);
  return holder != by_runtime_id_.end() ? by_target_[target] = holder->second : nullptr;
}

bool Recording::has_container_labels(const RecordedSeries& series) const {
  return targets_with_containers_.contains(target_of(series));
}

void Recording::add_workloads(const QueryResult& workloads) {
  for (const RecordedSeries& series : workloads) {
    if (!series.label("container").empty()) targets_with_containers_.insert(target_of(series));
  }
  for (const RecordedSeries& series : workloads) {
    if (!series.label("id").starts_with('/')) continue;
    RecordedNode* node = node_of(series);
    if (node == nullptr) {
      node = &nodes_[node_name_in(series)];
      node->name = node_name_in(series);
    }
    RecordedCgroup& cgroup = node->cgroups[series.label("id")];
    // Prefer the series with the most names: a container may have been exported briefly before its
    // names were known.
    const bool says_more =
        !cgroup.identity || (!series.label("name").empty() &&
                             (cgroup.identity->name.empty() || !series.label("workload").empty()));
    if (says_more) cgroup.identity = identity_in(series, has_container_labels(series));
    cgroup.is_workload = true;
    if (!cgroup.identity->runtime_id.empty() && !node->scraped_at.empty())
      by_runtime_id_[cgroup.identity->runtime_id] = node;
  }
}

// A sample that is older than its target's latest scrape is ignored: without a staleness marker,
// Prometheus keeps returning a series' last sample for five minutes.
void Recording::add_lifetimes(const QueryResult& lifetimes) {
  for (const RecordedSeries& series : lifetimes) {
    const auto scrapes = scrape_times_by_target_.find(target_of(series));
    if (scrapes == scrape_times_by_target_.end()) continue;
    GridValues times = series.values;
    for (size_t point = 0; point < times.size(); ++point) {
      if (times[point] < scrapes->second[point]) times[point] = NAN;
    }
    auto& cgroups = by_target_.at(scrapes->first)->cgroups;
    if (const auto found = cgroups.find(series.label("id")); found != cgroups.end())
      note_points(found->second.is_exported, times);
  }
}

void Recording::add_sample_times(const QueryResult& times) {
  for (const RecordedSeries& series : times) {
    RecordedNode* node = node_of(series);
    if (node == nullptr) continue;
    if (const auto found = node->cgroups.find(series.label("id")); found != node->cgroups.end())
      raise_to(found->second.sampled_at, series.values);
  }
  for (auto& [name, node] : nodes_) {
    for (auto& [id, cgroup] : node.cgroups) {
      GridValues& sampled_at = cgroup.sampled_at;
      if (cgroup.is_exported.empty()) note_points(cgroup.is_exported, sampled_at);
      for (size_t point = 1; point < sampled_at.size(); ++point)
        sampled_at[point] = std::fmax(sampled_at[point], sampled_at[point - 1]);
    }
  }
}

void Recording::add_first_values(const QueryResult& firsts) {
  for (const RecordedSeries& series : firsts) first_values_[key_of_series(series)] = series.values;
}

// Returns CounterSource::start_values for `series`. A culprit's series counts from its minimum in
// each point's lookback window. Any other series that first appears after point 0 counts from the
// total of an earlier cgroup with the same labels, if there is one. Otherwise it counts from 0 if
// its workload is new, or if the family is sparse (exported only once above 0) and the target was
// scraped at the previous point. The exception is cause="unknown", which counts from its first
// value: the daemon exports that series only while it exceeds 1/1000 of the whole wait.
GridValues Recording::bases_of(const Family& family, const RecordedSeries& series,
                               const RecordedNode& node, const RecordedCgroup& cgroup) const {
  const auto first = first_values_.find(key_of_series(series));
  const bool has_first = first != first_values_.end();
  if (family.carry_over == Family::increments) return has_first ? first->second : series.values;
  const auto point =
      static_cast<size_t>(std::ranges::find_if(series.values, is_known) - series.values.begin());
  if (point == 0 || point == series.values.size()) return {};
  GridValues start_values(series.values.size(), NAN);
  if (has_first) {
    start_values[point] = first->second.front();
  } else if (began_in_step(node, cgroup, point)) {
    start_values[point] = 0;
  } else if (family.sparse && was_scraped_.at(target_of(series))[point - 1]) {
    start_values[point] = series.label("cause") == "unknown" ? series.values[point] : 0;
  }
  return start_values;
}

void Recording::add_series(std::span<const Family* const> families, const QueryResult& all) {
  for (const RecordedSeries& series : all) {
    note_points(was_scraped_[target_of(series)], series.values);
    // Map the target to its node now. Only a pod's or a container's series may reveal the node, and
    // the target's other series need that mapping below.
    node_of(series);
  }
  // Add the gauges first, because bases_of() needs the cgroups' start times for the counters.
  for (const Family::Type type : {Family::gauge, Family::counter}) {
    for (const RecordedSeries& series : all) {
      const auto family = std::ranges::find(families, series.label("__name__"), &Family::name);
      RecordedNode* node = node_of(series);
      if (family == families.end() || (*family)->type != type || node == nullptr ||
          !series.label("id").starts_with('/') || series.label("id") == "/")
        continue;
      node->instances.insert(series.label("instance"));
      RecordedCgroup& cgroup = node->cgroups[series.label("id")];
      if (!cgroup.identity) cgroup.identity = identity_in(series, has_container_labels(series));
      LabelSet labels;
      for (const std::string_view name : kSeriesLabels) labels.add(name, series.label(name));
      MergedSeries& figure =
          cgroup.figures.try_emplace({*family, labels.key()}, MergedSeries{*family, labels})
              .first->second;
      if (type == Family::gauge) {
        raise_to(figure.values, series.values);
      } else {
        figure.sources.push_back({series.values, bases_of(**family, series, *node, cgroup)});
        figure.values = merged_total(figure.sources);
        figure.has_daemon_source |= scrape_times_by_target_.contains(target_of(series));
      }
    }
  }
}

}  // namespace cgmeter
