#include "daemon/why/report.h"

#include <algorithm>

#include "base/text.h"
#include "daemon/workload_names.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

std::vector<Error> blind_spots_of(const Reading& reading) {
  std::vector<Error> blind_spots = reading.host().blind_spots;
  const auto is_of_workload = [&](const Sample& sample) {
    return reading.subjects()[sample.subject].is_workload;
  };
  if (std::ranges::none_of(reading.samples(kMemoryPressure), is_of_workload) &&
      std::ranges::none_of(reading.samples(kBlocked), is_of_workload)) {
    blind_spots.push_back(
        {0, "Can't see stalls on memory and I/O here", "that needs cgroup v2 mounted, and psi=1"});
  }
  return blind_spots;
}

}  // namespace

bool WhyQuestion::asks_about(const Identity& workload) const {
  return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
           return names_workload(name, workload, cgroupfs);
         });
}

WhyResult find_on_host(const WhyQuestion& question, const Interval& interval,
                       const Observations& observations) {
  WhyResult findings{interval.seconds(), judge(interval, question.max_culprits, observations)};
  std::erase_if(findings.verdicts,
                [&](const Verdict& verdict) { return !question.asks_about(*verdict.identity); });
  if (!findings.verdicts.empty()) findings.blind_spots = blind_spots_of(*interval.earlier());
  return findings;
}

VerdictJson make_report(const WhyQuestion& question, WhyResult findings) {
  std::vector<Verdict>& verdicts = findings.verdicts;
  bool has_unseen = false;
  for (Verdict& verdict : verdicts) {
    if (findings.is_cut_short) verdict.keep_only_events();
    has_unseen |= !verdict.unseen.empty();
  }
  std::ranges::stable_sort(verdicts, std::greater(), &Verdict::rank);
  const auto is_held_back = [](const Verdict& verdict) { return !verdict.holdups.empty(); };
  const auto held_back = static_cast<size_t>(std::ranges::count_if(verdicts, is_held_back));
  const size_t shown = question.names.empty()
                           ? std::min(held_back, question.top.value_or(WhyQuestion::kDefaultTop))
                           : std::min(verdicts.size(), question.top.value_or(SIZE_MAX));

  VerdictJson workloads = VerdictJson::array();
  for (size_t i = 0; i < shown; ++i) workloads.push_back(verdict_as_json(verdicts[i]));
  VerdictJson blind_spots = VerdictJson::array();
  for (const Error& blind_spot : findings.blind_spots)
    blind_spots.push_back(to_valid_utf8(blind_spot.text()));
  return {{"seconds", findings.seconds},
          {"watched", verdicts.size()},
          {"cut_short", findings.is_cut_short},
          {"workloads", workloads},
          {"left_out", held_back - std::min(held_back, shown)},
          {"partly_seen", has_unseen},
          {"cannot_see", blind_spots}};
}

}  // namespace cgmeter
