#include "daemon/why/report.h"

#include <fmt/format.h>

#include "base/text.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {
namespace {

/// Wraps at spaces. The first line starts with `lead`, and the others with as many spaces.
void append_wrapped(std::string& out, std::string lead, const std::string& text) {
  constexpr size_t kColumns = 100;
  const size_t indent = lead.size();
  std::string line = std::move(lead);
  for (const std::string& word : split_list(printable(text), ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > kColumns)
      out += std::exchange(line, std::string(indent, ' ')) + '\n';
    line += (line.size() > indent ? " " : "") + word;
  }
  out += line + '\n';
}

void append_thread_time(std::string& out, const Verdict& verdict) {
  constexpr double kLeastShownSeconds = 0.005;
  double whole = 0;
  for (const TimePart& part : verdict.time) whole += part.seconds;
  if (whole < kLeastShownSeconds) return;
  const std::string total = fmt::format("{:.2f}", whole);
  out += fmt::format("  Its threads, {:.3g} on average, spent {} s in all:\n",
                     whole / verdict.seconds, total);
  for (const TimePart& part : verdict.time) {
    if (part.seconds < kLeastShownSeconds) continue;
    out += fmt::format("     {:>{}.2f} s {:4.0f}%  {}\n", part.seconds, total.size(),
                       100 * part.seconds / whole, part.words);
  }
}

void append_verdict(std::string& out, const Verdict& verdict, const WhyReport& report) {
  out += printable(
      fmt::format("{} ({})", verdict.name, workload_kind_name(verdict.identity->workload_kind)));
  out += verdict.cpus ? fmt::format(" used {:.2f} CPUs.\n", *verdict.cpus) : "\n";
  if (verdict.holdups.empty() && !report.is_cut_short)
    out += verdict.unseen.empty() ? "  Found nothing to fix.\n"
                                  : "  Found nothing to fix in what can be seen here.\n";
  size_t number = 0;
  for (const Holdup& holdup : verdict.holdups) {
    append_wrapped(out, fmt::format("  {}. ", ++number), holdup.summary);
    for (const std::string& line : holdup.evidence) append_wrapped(out, "     ", line);
    append_wrapped(out, "     Fix: ", holdup.remedy);
  }
  for (const std::string& note : verdict.notes) append_wrapped(out, "  ", note);
  for (const std::string& what : verdict.unseen)
    append_wrapped(out, "  ", "Can't see " + what + " here.");
  if (report.shows_thread_time) append_thread_time(out, verdict);
}

}  // namespace

std::string format_why_text(const WhyReport& report) {
  std::string out = fmt::format("Watched {} workload{} for {:.1f} s.\n", report.workloads,
                                report.workloads == 1 ? "" : "s", report.seconds);
  if (report.is_cut_short)
    out += "Interrupted: that is too short for a verdict, except on kills and refused forks.\n";
  for (const Verdict& verdict : report.verdicts) {
    out += '\n';
    append_verdict(out, verdict, report);
  }
  if (report.verdicts.empty() && report.workloads > 0 && !report.is_cut_short)
    out += report.blind_spots.empty() && !report.has_unseen
               ? "Found nothing to fix.\n"
               : "Found nothing to fix in what can be seen here. Name a workload to see more.\n";
  if (report.left_out > 0)
    out += fmt::format("\n{} more were held back; --top shows them.\n", report.left_out);
  if (!report.blind_spots.empty()) out += '\n';
  for (const Error& blind_spot : report.blind_spots)
    append_wrapped(out, "", blind_spot.text() + ".");
  return out;
}

std::string format_why_json(const WhyReport& report) {
  VerdictJson workloads = VerdictJson::array();
  for (const Verdict& verdict : report.verdicts) workloads.push_back(verdict_as_json(verdict));
  VerdictJson blind_spots = VerdictJson::array();
  for (const Error& blind_spot : report.blind_spots)
    blind_spots.push_back(to_valid_utf8(blind_spot.text()));
  const VerdictJson whole{{"seconds", report.seconds},        {"watched", report.workloads},
                          {"cut_short", report.is_cut_short}, {"workloads", workloads},
                          {"left_out", report.left_out},      {"cannot_see", blind_spots}};
  return whole.dump(-1, ' ', /*ensure_ascii=*/true) + '\n';
}

}  // namespace cgmeter
