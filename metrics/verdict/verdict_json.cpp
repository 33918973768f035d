#include "metrics/verdict/verdict_json.h"

#include "base/text.h"

namespace cgmeter {
namespace {

VerdictJson or_null(const std::optional<double>& value) {
  return value ? VerdictJson(*value) : VerdictJson();
}

VerdictJson texts_as_json(const std::vector<std::string>& texts) {
  VerdictJson list = VerdictJson::array();
  for (const std::string& text : texts) list.push_back(to_valid_utf8(text));
  return list;
}

VerdictJson contributors_as_json(const std::vector<Contributor>& contributors, const char* unit) {
  VerdictJson list = VerdictJson::array();
  for (const auto& [name, id, amount, share] : contributors) {
    list.push_back({{"workload", to_valid_utf8(name)}, {"id", to_valid_utf8(id)}, {unit, amount}});
    if (share) list.back()["share"] = *share;
  }
  return list;
}

}  // namespace

VerdictJson verdict_as_json(const Verdict& verdict) {
  VerdictJson holdups = VerdictJson::array();
  for (const Holdup& holdup : verdict.holdups) {
    holdups.push_back(
        {{"cause", reason_name(holdup.reason)},
         {"title", reason_title(holdup.reason)},
         {"share", or_null(holdup.share)},
         {"summary", to_valid_utf8(holdup.summary)},
         {"evidence", texts_as_json(holdup.evidence)},
         {"fix", to_valid_utf8(holdup.remedy)},
         {"culprits",
          contributors_as_json(holdup.culprits, holdup.is_of_memory() ? "bytes" : "seconds")},
         {"suspects", contributors_as_json(holdup.suspects, "bytes")}});
  }
  VerdictJson waits;
  for (size_t i = 0; verdict.waits && i < kWaitCauseNames.size(); ++i)
    waits[std::string(kWaitCauseNames.at(i))] = verdict.waits->at(i);
  VerdictJson time;
  for (const TimePart& part : verdict.time) time[std::string(part.key)] = part.seconds;
  const Identity& workload = *verdict.identity;
  VerdictJson json{{"workload", to_valid_utf8(workload.workload)},
                   {"name", to_valid_utf8(verdict.name)},
                   {"kind", workload_kind_name(workload.workload_kind)},
                   {"id", to_valid_utf8(workload.id)},
                   {"cpus", or_null(verdict.cpus)},
                   {"wait_seconds", waits},
                   {"thread_seconds", time},
                   {"verdicts", holdups},
                   {"perf", verdict.formulas},
                   {"notes", texts_as_json(verdict.notes)},
                   {"cannot_see", verdict.unseen}};
  if (!verdict.node.empty()) json["node"] = verdict.node;
  return json;
}

}  // namespace cgmeter
