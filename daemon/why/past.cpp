#include "daemon/why/past.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/why/past_inquiry.h"
#include "daemon/workload_names.h"

namespace cgmeter {
namespace {

using std::chrono::milliseconds;

/// An interval is fetched in several steps, so that a counter reset loses at most the increase of
/// one step.
constexpr size_t kStepsInInterval = 8;
constexpr size_t kMaxEpisodeSteps = 720;
constexpr size_t kMaxJudged = 300;
/// Bounds the number of workloads that are judged, multiplied by the number of steps.
constexpr size_t kMaxJudgedSteps = 24'000;
constexpr size_t kDefaultEpisodes = 20;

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
      std::chrono::ceil<std::chrono::seconds>(length / kMaxEpisodeSteps));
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

/// Removes the workloads whose node was scraped fewer than two times. If there are any, returns a
/// message about them for the report.
std::vector<Error> drop_unscraped(std::vector<Search::Workload>& workloads) {
  const auto is_unscraped = [](const Search::Workload& each) {
    return !has_two_scrapes(*each.node);
  };
  const auto first = std::ranges::find_if(workloads, is_unscraped);
  if (first == workloads.end()) return {};
  const std::string example = first->identity->workload + " on " + first->node->name;
  const size_t count = std::erase_if(workloads, is_unscraped);
  return {{0, fmt::format("Can't see {}{}: no daemon there was scraped twice", example,
                          count > 1 ? fmt::format(", nor {} more", count - 1) : "")}};
}

std::vector<Search::Workload> workloads_asked_about(const Search& search,
                                                    const WhyQuestion& question,
                                                    const std::string& url, const TimeGrid& grid) {
  std::vector<Search::Workload> workloads = search.workloads();
  if (workloads.empty()) {
    throw Failure({0, fmt::format("{} has no workload of cgmeter's from {}", url, say_period(grid)),
                   "check the time and the tenant, and that the interval has scrapes of cgmeter"});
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
  WhyResult findings{
      std::chrono::duration<double>(grid.length()).count(), {}, drop_unscraped(workloads)};
  if (workloads.empty()) {
    throw Failure({0,
                   fmt::format("{} has fewer than two scrapes of cgmeter from {}", prometheus.url(),
                               say_period(grid)),
                   "ask about a longer time"});
  }
  const size_t scraped = workloads.size();
  const size_t unjudged =
      search.fetch_worst(workloads, std::min(kMaxJudged, kMaxJudgedSteps / grid.steps));
  const PastInquiry inquiry(workloads, grid, question.max_culprits);
  std::ranges::move(inquiry.blind_spots(), std::back_inserter(findings.blind_spots));
  if (unjudged > 0) {
    findings.blind_spots.push_back(
        {0,
         fmt::format(
             "Judged only the {} that lost the most time, and {} more may have been held back",
             workloads.size(), unjudged),
         "name fewer workloads"});
  }
  if (!period.since) {
    findings.verdicts = inquiry.judge_whole();
    if (const auto crowded = inquiry.nodes_with_suspects(findings.verdicts); !crowded.empty()) {
      search.fetch_neighbors(crowded);
      findings.verdicts = inquiry.judge_whole();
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
    inquiry.judge_steps(has_unseen).add_to(report, question.top.value_or(kDefaultEpisodes));
    report["partly_seen"] = has_unseen;
    report["period"] = fmt::format("From {}, in steps of {:g} s", say_period(grid),
                                   std::chrono::duration<double>(grid.step).count());
  } else if (!question.names.empty()) {
    add_groups(findings.verdicts, scraped - workloads.size(), report);
  }
  return report;
}

}  // namespace cgmeter
