#include "daemon/why/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "metrics/verdict/wording.h"

namespace cgmeter {
namespace {

constexpr size_t kReportColumns = 100;

std::string text_at(const VerdictJson& object, const char* key) {
  return object.at(key).get<std::string>();
}

std::vector<std::string> texts_at(const VerdictJson& object, const char* key) {
  return object.at(key).get<std::vector<std::string>>();
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// "a, b, c and 4 more"
std::string some_of(std::vector<std::string> names) {
  constexpr size_t kMaxListed = 4;
  if (names.size() <= kMaxListed) return join(names, ", ");
  const size_t more = names.size() - (kMaxListed - 1);
  names.resize(kMaxListed - 1);
  return fmt::format("{} and {} more", join(names, ", "), more);
}

/// Wraps at spaces. The first line starts with `lead`, and the others with as many spaces.
std::string wrapped(std::string lead, const std::string& text, size_t columns = kReportColumns) {
  const size_t indent = lead.size();
  std::string out;
  std::string line = std::move(lead);
  for (const std::string& word : split_list(printable(text), ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > columns)
      out += std::exchange(line, std::string(indent, ' ')) + '\n';
    line += (line.size() > indent ? " " : "") + word;
  }
  return out + line + '\n';
}

std::string format_thread_time(const VerdictJson& parts, double interval_seconds) {
  constexpr double kMinShownSeconds = 0.005;
  double whole = 0;
  for (const VerdictJson& seconds : parts) whole += seconds.get<double>();
  if (whole < kMinShownSeconds) return "";
  const std::string total = fmt::format("{:.2f}", whole);
  std::string out = fmt::format("  Its threads, {:.3g} on average, spent {} s in all:\n",
                                whole / interval_seconds, total);
  for (const auto& [key, part] : parts.items()) {
    const auto seconds = part.get<double>();
    if (seconds < kMinShownSeconds) continue;
    out += fmt::format("     {:>{}.2f} s {:4.0f}%  {}\n", seconds, total.size(),
                       100 * seconds / whole, printable(time_part_words(key)));
  }
  return out;
}

/// "web (container on node-a)"
std::string title_of(const VerdictJson& workload) {
  return printable(
      fmt::format("{} ({}{})", text_at(workload, "name"), text_at(workload, "kind"),
                  workload.contains("node") ? " on " + text_at(workload, "node") : ""));
}

std::string format_verdict(const VerdictJson& verdict, const VerdictJson& report,
                           bool shows_thread_time) {
  const VerdictJson& cpus = verdict.at("cpus");
  std::string out = '\n' + title_of(verdict);
  out += cpus.is_number() ? fmt::format(" used {:.2f} CPUs.\n", cpus.get<double>()) : "\n";
  if (!report.at("cut_short").get<bool>() || !verdict.at("verdicts").empty())
    out += format_holdups(verdict, kReportColumns);
  if (shows_thread_time)
    out += format_thread_time(verdict.at("thread_seconds"), report.at("seconds").get<double>());
  return out;
}

/// "neighbours, 40% to 55%, culprit backup"
std::string say_cause(const VerdictJson& group, const char* least, const char* most) {
  std::string words = text_at(group, "title");
  if (group.at(most).is_number()) {
    const std::string from = say_percent(group.at(least).get<double>());
    const std::string to = say_percent(group.at(most).get<double>());
    words += from == to ? ", " + to : fmt::format(", {} to {}", from, to);
  }
  const std::vector<std::string> culprits = texts_at(group, "culprits");
  return culprits.empty() ? words : words + ", culprit " + some_of(culprits);
}

std::string format_groups(const VerdictJson& report) {
  std::string out = wrapped("", text_at(report, "spread"));
  for (const VerdictJson& group : report.at("groups")) {
    const std::vector<std::string> names = texts_at(group, "workloads");
    out += wrapped(fmt::format("{:5}  ", names.size()),
                   fmt::format("{}, on {}: {}", say_cause(group, "least_share", "most_share"),
                               some_of(texts_at(group, "nodes")), some_of(names)));
  }
  return out;
}

std::string format_episodes(const VerdictJson& episodes) {
  std::string out;
  for (const VerdictJson& episode : episodes) {
    // The times are in RFC 3339, and the report's first line has the zone.
    const auto day = [&](const char* key) { return text_at(episode, key).substr(0, 10); };
    const auto time = [&](const char* key) { return text_at(episode, key).substr(11, 8); };
    out +=
        fmt::format("\n{} {} to {}{}  {}\n", day("from"), time("from"),
                    day("to") == day("from") ? "" : day("to") + " ", time("to"), title_of(episode));
    out += wrapped(
        "  ",
        say_cause(episode, "least_share", "most_share") +
            (episode.at("goes_on").get<bool>() ? ". It had not ended by the last scrape." : "."));
  }
  return out;
}

std::string format_heading(const VerdictJson& report) {
  const std::string workloads = counted(report.at("watched").get<size_t>(), "workload");
  if (!report.contains("period"))
    return fmt::format("Watched {} for {:.1f} s.\n", workloads, report.at("seconds").get<double>());
  return wrapped("", fmt::format("{}: {} on {}.", text_at(report, "period"), workloads,
                                 counted(report.at("nodes").get<size_t>(), "node")));
}

/// Whether `verdict` is the worst of one of the groups. By default only that verdict is printed for
/// a group of replicas.
bool stands_for_group(const VerdictJson& verdict, const VerdictJson& groups) {
  return std::ranges::any_of(groups, [&](const VerdictJson& group) {
    return group.at("nodes").at(0) == verdict.at("node") &&
           group.at("worst_id") == verdict.at("id");
  });
}

}  // namespace

std::string format_holdups(const VerdictJson& verdict, size_t columns) {
  const std::vector<std::string> unseen = texts_at(verdict, "cannot_see");
  std::string out;
  if (verdict.at("verdicts").empty())
    out = unseen.empty() ? "  Found nothing to fix.\n"
                         : "  Found nothing to fix in what can be seen here.\n";
  size_t number = 0;
  for (const VerdictJson& holdup : verdict.at("verdicts")) {
    out += wrapped(fmt::format("  {}. ", ++number), text_at(holdup, "summary"), columns);
    for (const std::string& line : texts_at(holdup, "evidence"))
      out += wrapped("     ", line, columns);
    out += wrapped("     Fix: ", text_at(holdup, "fix"), columns);
  }
  for (const std::string& note : texts_at(verdict, "notes")) out += wrapped("  ", note, columns);
  for (const std::string& what : unseen)
    out += wrapped("  ", "Can't see " + what + " here.", columns);
  return out;
}

std::string format_report(const VerdictJson& report, const WhyQuestion& question) {
  const bool is_cut_short = report.at("cut_short").get<bool>();
  const std::vector<std::string> blind_spots = texts_at(report, "cannot_see");
  std::string out = format_heading(report);
  if (is_cut_short)
    out += "Interrupted: that is too short for a verdict, except on kills and refused forks.\n";
  const size_t heading_size = out.size();

  const bool is_grouped = report.contains("groups");
  if (is_grouped) out += format_groups(report);
  for (const VerdictJson& verdict : report.at("workloads")) {
    if (!is_grouped || question.top || stands_for_group(verdict, report.at("groups")))
      out += format_verdict(verdict, report, !question.names.empty());
  }
  if (report.contains("episodes")) out += format_episodes(report.at("episodes"));
  if (out.size() == heading_size && report.at("watched") > 0 && !is_cut_short)
    out += blind_spots.empty() && !report.at("partly_seen").get<bool>()
               ? "Found nothing to fix.\n"
               : fmt::format("Found nothing to fix in what can be seen here.{}\n",
                             question.names.empty() ? " Name a workload to see more." : "");
  if (const auto more = report.at("left_out").get<size_t>(); more > 0)
    out += fmt::format("\n{} more {}; --top shows them.\n", more,
                       report.contains("episodes") ? "episodes were milder" : "were held back");
  if (!blind_spots.empty()) out += '\n';
  for (const std::string& blind_spot : blind_spots) out += wrapped("", blind_spot + ".");
  return out;
}

}  // namespace cgmeter
