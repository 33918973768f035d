#include "daemon/why/past.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/prometheus/replay.h"
#include "daemon/prometheus/search.h"
#include "daemon/why/groups.h"
#include "daemon/workload_names.h"
#include "metrics/verdict/wording.h"

namespace cgmeter {
namespace {

using std::chrono::milliseconds;

/// An interval is fetched in steps, so that little is lost where a counter was reset.
constexpr size_t kStepsInInterval = 8;
constexpr size_t kMostEpisodeSteps = 240;
constexpr size_t kMostJudged = 300;
constexpr size_t kMostJudgedForEpisodes = 100;
constexpr size_t kMostNodesWithSuspects = 10;
constexpr size_t kUsualEpisodes = 20;

TimeGrid grid_for(const PastPeriod& period) {
  const WallTime end = std::chrono::floor<milliseconds>(period.end);
  if (!period.since) {
    const auto length =
        std::chrono::ceil<milliseconds>(period.duration.value_or(std::chrono::minutes(5)));
    return {end, length / kStepsInInterval, kStepsInInterval};
  }
  const auto length = std::chrono::round<milliseconds>(end - *period.since);
  if (length < std::chrono::seconds(1)) throw BadInput("--since must be before --at");
  const auto step = std::max<milliseconds>(
      std::chrono::ceil<milliseconds>(period.duration.value_or(std::chrono::minutes(1))),
      std::chrono::ceil<std::chrono::seconds>(length / kMostEpisodeSteps));
  const int64_t steps = (length + step / 2) / step;
  return steps > 0 ? TimeGrid{end, step, static_cast<size_t>(steps)} : TimeGrid{end, length, 1};
}

/// "2026-12-30 03:07:00 to 03:12:00 CET (+0100)"
std::string say_period(const TimeGrid& grid) {
  const auto differs = [&](const char* format) {
    return format_local_time(grid.start(), format) != format_local_time(grid.end, format);
  };
  return fmt::format("{} to {}",
                     format_local_time(grid.start(), differs("%z") ? "%F %T %Z (%z)" : "%F %T"),
                     format_local_time(grid.end, differs("%F") ? "%F %T %Z (%z)" : "%T %Z (%z)"));
}

/// The points at which the node had been scraped anew.
std::vector<size_t> scrapes_of(const RecordedNode& node) {
  std::vector<size_t> points;
  for (size_t point = 0; point < node.scraped_at.size(); ++point) {
    if (node.scraped_at[point] > (points.empty() ? 0 : node.scraped_at[points.back()]))
      points.push_back(point);
  }
  return points;
}

/// Judges the workloads that a Search has fetched.
class PastInquiry {
 public:
  PastInquiry(const std::vector<Search::Workload>& workloads, size_t max_culprits)
      : max_culprits_(max_culprits) {
    for (const auto& [node, identity] : workloads) {
      if (scrapes_of(*node).size() >= 2) {
        wanted_[node].insert(identity);
      } else {
        unscraped_.insert(node->name);
      }
    }
  }

  bool has_nodes() const { return !wanted_.empty(); }

  std::vector<Verdict> judge_whole(const TimeGrid& grid) const {
    std::vector<Verdict> all;
    for (const auto& [node, identities] : wanted_) {
      const std::vector<size_t> points = scrapes_of(*node);
      for (Verdict& verdict : judge_between(*node, replay(*node, points.front(), points.back()))) {
        const double covered =
            verdict.seconds / std::chrono::duration<double>(grid.length()).count();
        if (covered < 0.6 || covered > 1.5) {
          verdict.notes.push_back(
              fmt::format("This is about the {} between its node's nearest scrapes.",
                          say_duration(verdict.seconds)));
        }
        all.push_back(std::move(verdict));
      }
    }
    std::ranges::stable_sort(all, std::greater(), &Verdict::rank);
    return all;
  }

  /// `has_unseen` is set if some verdict has Verdict::unseen.
  Episodes judge_steps(bool& has_unseen) const {
    Episodes episodes;
    for (const auto& [node, identities] : wanted_) {
      const std::vector<size_t> points = scrapes_of(*node);
      for (size_t i = 1; i < points.size(); ++i) {
        const auto readings = replay(*node, points[i - 1], points[i]);
        for (const Verdict& verdict : judge_between(*node, readings)) {
          has_unseen |= !verdict.unseen.empty();
          episodes.add(verdict, readings.first->time(), readings.second->time(),
                       points[i] + 1 == node->scraped_at.size());
        }
      }
    }
    return episodes;
  }

  /// The nodes of the worst verdicts that would list suspects, which may be any cgroup there.
  std::set<const RecordedNode*> nodes_with_suspects(const std::vector<Verdict>& verdicts) const {
    std::set<const RecordedNode*> nodes;
    for (const Verdict& verdict : verdicts) {
      const bool has_suspects = std::ranges::any_of(verdict.holdups, [](const Holdup& holdup) {
        return holdup.is_of_memory() || (holdup.reason == Holdup::io && holdup.culprits.empty());
      });
      if (!has_suspects || nodes.size() == kMostNodesWithSuspects) continue;
      for (const auto& [node, identities] : wanted_) {
        if (node->name == verdict.node) nodes.insert(node);
      }
    }
    return nodes;
  }

  std::vector<Error> blind_spots() const {
    std::vector<Error> all{
        {0,
         "Can't know afterwards: locks and their holders, upstreams, listen queues, descriptors, "
         "single "
         "threads, delays of asynchronous I/O, and where in the kernel a thread slept"}};
    if (!unscraped_.empty()) {
      all.push_back(
          {0, fmt::format("Can't see {} of the nodes, such as {}, which had fewer than two scrapes",
                          unscraped_.size(), *unscraped_.begin())});
    }
    if (std::ranges::any_of(wanted_,
                            [](const auto& each) { return each.first->host.page_bytes == 0; }))
      all.push_back({0,
                     "Some node has no cgmeter_host_info, so its verdicts assume cgroup v2 and "
                     "pages of 4 KiB"});
    return all;
  }

 private:
  std::vector<Verdict> judge_between(const RecordedNode& node,
                                     const std::pair<ReadingPtr, ReadingPtr>& readings) const {
    std::vector<Verdict> verdicts =
        judge(Interval(readings.first, *readings.second), max_culprits_);
    std::erase_if(verdicts, [&](const Verdict& each) {
      return !wanted_.at(&node).contains(each.identity.get());
    });
    for (Verdict& verdict : verdicts) verdict.node = node.name;
    return verdicts;
  }

  struct ByName {
    bool operator()(const RecordedNode* a, const RecordedNode* b) const {
      return a->name < b->name;
    }
  };

  size_t max_culprits_;
  std::map<const RecordedNode*, std::set<const Identity*>, ByName> wanted_;
  std::set<std::string> unscraped_;
};

std::vector<Search::Workload> workloads_asked_about(const Search& search,
                                                    const WhyQuestion& question,
                                                    const std::string& url, const TimeGrid& grid) {
  std::vector<Search::Workload> workloads = search.workloads();
  if (workloads.empty()) {
    throw Failure({0, fmt::format("{} has no workload of cgmeter's from {}", url, say_period(grid)),
                   "check the time, the tenant, and that it scraped cgmeter then"});
  }
  std::vector<const Identity*> identities;
  identities.reserve(workloads.size());
  for (const Search::Workload& each : workloads) identities.push_back(each.identity);
  located("from " + say_period(grid),
          [&] { expect_workloads(question.names, identities, question.cgroupfs); });
  std::erase_if(workloads,
                [&](const Search::Workload& each) { return !question.asks_about(*each.identity); });
  return workloads;
}

}  // namespace

VerdictJson report_on_past(const RemoteServer& prometheus, const WhyQuestion& question,
                           const PastPeriod& period) {
  const TimeGrid grid = grid_for(period);
  Search search(prometheus, grid, period.scope);
  std::vector<Search::Workload> workloads =
      workloads_asked_about(search, question, prometheus.url(), grid);
  const size_t asked = workloads.size();
  std::set<const RecordedNode*> nodes;
  for (const Search::Workload& each : workloads) nodes.insert(each.node);
  const size_t unjudged =
      search.fetch_worst(workloads, period.since ? kMostJudgedForEpisodes : kMostJudged);
  const PastInquiry inquiry(workloads, question.max_culprits);
  if (!inquiry.has_nodes()) {
    throw Failure(
        {0,
         fmt::format("{} has fewer than two scrapes from {}", prometheus.url(), say_period(grid)),
         "ask about a longer time"});
  }

  WhyFindings findings{
      std::chrono::duration<double>(grid.length()).count(), {}, inquiry.blind_spots()};
  if (unjudged > 0) {
    findings.blind_spots.push_back(
        {0,
         fmt::format(
             "Judged only the {} that lost the most time, and {} more may have been held back",
             workloads.size(), unjudged),
         "name fewer workloads"});
  }
  if (!period.since) {
    findings.verdicts = inquiry.judge_whole(grid);
    if (const auto crowded = inquiry.nodes_with_suspects(findings.verdicts); !crowded.empty()) {
      search.fetch_neighbors(crowded);
      findings.verdicts = inquiry.judge_whole(grid);
    }
  }
  VerdictJson report = make_report(question, findings);
  report.update({{"watched", asked},
                 {"nodes", nodes.size()},
                 {"from", format_rfc3339(grid.start())},
                 {"to", format_rfc3339(grid.end)},
                 {"period", "From " + say_period(grid)}});
  if (period.since) {
    bool has_unseen = false;
    inquiry.judge_steps(has_unseen).add_to(report, question.top.value_or(kUsualEpisodes));
    report["partly_seen"] = has_unseen;
    report["period"] = fmt::format("From {}, in steps of {:g} s", say_period(grid),
                                   std::chrono::duration<double>(grid.step).count());
  } else if (!question.names.empty()) {
    add_groups(findings.verdicts, asked - workloads.size(), report);
  }
  return report;
}

}  // namespace cgmeter
