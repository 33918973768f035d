#include "daemon/why/past_inquiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/prometheus/replay.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxNodesWithSuspects = 10;
constexpr double kShortestPartSeconds = 20;

double seconds_of(std::chrono::milliseconds length) {
  return std::chrono::duration<double>(length).count();
}

std::string say_from_to(WallTime from, WallTime to) {
  return fmt::format("from {} to {}", format_local_time(from, "%T"), format_local_time(to, "%T"));
}

std::vector<size_t> scrapes_of(const RecordedNode& node) {
  std::vector<size_t> points;
  for (size_t point = 0; point < node.scraped_at.size(); ++point) {
    if (node.scraped_at[point] > (points.empty() ? 0 : node.scraped_at[points.back()]))
      points.push_back(point);
  }
  return points;
}

/// The longest time, in seconds, between the scrapes of successive points that is still normal. A
/// longer time is a gap, during which the daemon may not have been counting.
double gap_threshold_seconds(const RecordedNode& node, const TimeGrid& grid) {
  const std::vector<size_t> points = scrapes_of(node);
  double shortest = INFINITY;
  for (size_t i = 1; i < points.size(); ++i)
    shortest = std::min(shortest, node.scraped_at[points[i]] - node.scraped_at[points[i - 1]]);
  return std::max(seconds_of(grid.step) + 45, 2.5 * shortest);
}

std::vector<std::vector<size_t>> gapless_runs_of(const RecordedNode& node, const TimeGrid& grid) {
  const double pause = gap_threshold_seconds(node, grid);
  std::vector<std::vector<size_t>> gapless_runs;
  for (const size_t point : scrapes_of(node)) {
    if (gapless_runs.empty() ||
        node.scraped_at[point] - node.scraped_at[gapless_runs.back().back()] > pause)
      gapless_runs.emplace_back();
    gapless_runs.back().push_back(point);
  }
  std::erase_if(gapless_runs, [](const std::vector<size_t>& points) { return points.size() < 2; });
  return gapless_runs;
}

/// Whether the workload may have ended in an OOM kill that Prometheus never saw. The kubelet's kill
/// counter disappears with the cgroup, usually before a scrape has recorded the kill.
bool may_hide_its_kill(const RecordedNode& node, const Identity& workload, size_t last_point) {
  const RecordedCgroup& cgroup = node.cgroups.at(workload.id);
  const auto kills = cgroup.figures.find({&kOomKills, ""});
  if (kills == cgroup.figures.end() || kills->second.has_daemon_source ||
      kills->second.values[last_point] > 0)
    return false;
  return !cgroup.is_exported_at(last_point) ||
         std::ranges::any_of(node.cgroups, [&](const auto& other) {
           return other.first != workload.id &&
                  other.second.identity->workload == workload.workload;
         });
}

}  // namespace

bool has_two_scrapes(const RecordedNode& node) {
  return scrapes_of(node).size() >= 2;
}

PastInquiry::PastInquiry(const std::vector<Search::Workload>& workloads, const TimeGrid& grid,
                         size_t max_culprits)
    : grid_(grid), max_culprits_(max_culprits) {
  for (const auto& [recorded, identity] : workloads) {
    const auto [node, is_new] = nodes_.try_emplace(recorded->name, Node{recorded});
    if (is_new) node->second.gapless_runs = gapless_runs_of(*recorded, grid);
    node->second.wanted.insert(identity);
  }
}

std::vector<Verdict> PastInquiry::judge_between(const Node& node, size_t from, size_t to) const {
  const auto [earlier, later] = replay(*node.recorded, from, to);
  std::vector<Verdict> verdicts = judge(Interval(earlier, *later), max_culprits_);
  std::erase_if(verdicts,
                [&](const Verdict& each) { return !node.wanted.contains(each.identity.get()); });
  for (Verdict& verdict : verdicts) {
    verdict.node = node.recorded->name;
    const double covered = verdict.seconds / seconds_of(grid_.length());
    if (covered < 0.7 || covered > 1.5)
      verdict.notes.push_back(
          fmt::format("This is about the time {}.", say_from_to(earlier->time(), later->time())));
  }
  return verdicts;
}

// For each workload that has no holdup so far, judges shorter parts of the interval, and takes the
// verdict on the worst run of consecutive parts with a holdup. A short incident can vanish in the
// averages of the whole interval.
void PastInquiry::judge_parts(const Node& node, const Points& points, ByWorkload& verdicts) const {
  struct Part {
    size_t from = 0;
    size_t to = 0;
    double cost = 0;
  };
  std::map<const Identity*, std::vector<Part>> parts;
  size_t from = points.front();
  for (const size_t to : points) {
    if (node.recorded->scraped_at[to] - node.recorded->scraped_at[from] < kShortestPartSeconds)
      continue;
    for (const Verdict& verdict : judge_between(node, from, to)) {
      if (verdict.holdups.empty() || !verdicts.at(verdict.identity.get()).holdups.empty()) continue;
      std::vector<Part>& own = parts[verdict.identity.get()];
      if (own.empty() || own.back().to != from) own.push_back({from});
      own.back().to = to;
      own.back().cost += verdict.rank() * verdict.seconds;
    }
    from = to;
  }
  for (const auto& [workload, own] : parts) {
    const Part worst = std::ranges::max(own, {}, &Part::cost);
    for (Verdict& verdict : judge_between(node, worst.from, worst.to)) {
      if (verdict.identity.get() == workload && !verdict.holdups.empty())
        verdicts.at(workload) = std::move(verdict);
    }
  }
}

std::vector<Verdict> PastInquiry::judge_whole() const {
  std::vector<Verdict> all;
  for (const auto& [name, node] : nodes_) {
    ByWorkload verdicts;
    for (const Points& points : node.gapless_runs) {
      for (const Verdict& verdict : judge_between(node, points.front(), points.back())) {
        Verdict& worst = verdicts.try_emplace(verdict.identity.get(), verdict).first->second;
        if (verdict.rank() > worst.rank()) worst = verdict;
      }
      judge_parts(node, points, verdicts);
    }
    for (auto& [workload, verdict] : verdicts) all.push_back(std::move(verdict));
  }
  std::ranges::sort(
      all, {}, [](const Verdict& each) { return std::tuple(-each.rank(), each.name, each.node); });
  return all;
}

Episodes PastInquiry::judge_steps(bool& has_unseen) const {
  Episodes episodes;
  for (const auto& [name, node] : nodes_) {
    for (const Points& points : node.gapless_runs) {
      for (size_t i = 1; i < points.size(); ++i) {
        for (const Verdict& verdict : judge_between(node, points[i - 1], points[i])) {
          has_unseen |= !verdict.unseen.empty();
          episodes.add(verdict, node.recorded->time_of_scrape(points[i - 1]),
                       node.recorded->time_of_scrape(points[i]), i + 1 == points.size());
        }
      }
    }
  }
  return episodes;
}

std::set<const RecordedNode*> PastInquiry::nodes_with_suspects(
    const std::vector<Verdict>& verdicts) const {
  std::set<const RecordedNode*> nodes;
  for (const Verdict& verdict : verdicts) {
    const bool has_suspects = std::ranges::any_of(verdict.holdups, [](const Holdup& holdup) {
      return holdup.is_of_memory() || (holdup.reason == Holdup::io && holdup.culprits.empty());
    });
    if (has_suspects && nodes.size() < kMaxNodesWithSuspects)
      nodes.insert(nodes_.at(verdict.node).recorded);
  }
  return nodes;
}

std::vector<Error> PastInquiry::blind_spots() const {
  std::vector<std::string> gaps;
  std::set<std::string> ended;
  bool lacks_host_info = false;
  for (const auto& [name, node] : nodes_) {
    const RecordedNode& recorded = *node.recorded;
    const std::chrono::duration<double> pause(gap_threshold_seconds(recorded, grid_));
    WallTime seen_until = grid_.start();
    const auto note_gap = [&](WallTime until) {
      if (until - seen_until > pause)
        gaps.push_back(recorded.name + " " + say_from_to(seen_until, until));
    };
    for (const Points& points : node.gapless_runs) {
      note_gap(recorded.time_of_scrape(points.front()));
      seen_until = recorded.time_of_scrape(points.back());
    }
    note_gap(grid_.end);
    lacks_host_info |= recorded.host.page_bytes == 0;
    const size_t last_point = scrapes_of(recorded).back();
    for (const Identity* workload : node.wanted) {
      if (may_hide_its_kill(recorded, *workload, last_point)) ended.insert(workload->workload);
    }
  }
  std::vector<Error> all;
  if (!gaps.empty()) {
    all.push_back(
        {0, fmt::format(
                "Can't see {}, when its daemon was not scraped{}", gaps.front(),
                gaps.size() > 1 ? fmt::format(", nor {} more such gaps", gaps.size() - 1) : "")});
  }
  if (!ended.empty()) {
    all.push_back(
        {0,
         fmt::format(
             "Can't see whether an OOM kill ended {}{}, as the kubelet's count misses such a kill",
             *ended.begin(), ended.size() > 1 ? fmt::format(" or {} more", ended.size() - 1) : ""),
         "kubectl describe pod shows that, and cgmeter's oom collector counts it"});
  }
  if (lacks_host_info)
    all.push_back({0,
                   "Some node has no cgmeter_host_info, so its verdicts assume cgroup v2 and pages "
                   "of 4 KiB"});
  all.push_back({0,
                 "Can't know afterwards: locks and their holders, upstreams, listen queues, "
                 "descriptors, single "
                 "threads, delays of asynchronous I/O, and where in the kernel a thread slept"});
  return all;
}

}  // namespace cgmeter
