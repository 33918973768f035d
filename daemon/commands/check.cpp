#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "config/command_line.h"
#include "daemon/check/dry_run.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/running_daemon.h"
#include "daemon/settings_for_host.h"

namespace cgmeter {
namespace {

/// Returns how many are failures.
size_t print_findings(const std::vector<Finding>& findings) {
  constexpr auto kMarks = std::to_array<std::string_view>({"ok", "note", "WARN", "FAIL"});
  std::array<size_t, kMarks.size()> counts{};
  for (const Finding& finding : findings) {
    ++counts.at(finding.level);
    fmt::print("{:<5} {:<13} {}\n", kMarks.at(finding.level), finding.topic,
               printable(finding.text));
    if (!finding.remedy.empty()) fmt::print("{:<19} fix: {}\n", "", printable(finding.remedy));
  }
  const size_t failures = counts[Finding::failure];
  fmt::print(
      "\n{} Failures: {}, warnings: {}.\n",
      failures == 0 ? "All that was asked for will work." : "Not all that was asked for will work.",
      failures, counts[Finding::warning]);
  return failures;
}

}  // namespace

int run_check(const Arguments& arguments) {
  CommandLine command_line("cgmeter check",
                           "Tries the daemon's settings on this host, and says what works and how "
                           "to fix what doesn't.");
  command_line.accept_cadvisor_flags();
  bool measure = false;
  command_line.add_switch("--measure",
                          "Run workloads whose counts are known, and say whether each event and "
                          "formula is plausible on this CPU",
                          [&] { measure = true; });
  command_line.add_settings();
  command_line.set_footer(
      "cAdvisor's flags work too. The exit status is 1 if something that was asked for won't "
      "work, and 2 for a mistake in the settings.");
  auto flags = command_line.parse(arguments);
  if (!flags) return EXIT_SUCCESS;
  if (const auto daemon = find_running_daemon(arguments)) daemon->add_address_to(*flags);
  Settings settings = load_daemon_settings(*flags);
  log::configure(settings.log_level, settings.log_format);

  const DryRunReport report = dry_run(std::move(settings), measure);
  if (print_findings(report.findings) == 0) return EXIT_SUCCESS;
  return report.had_bad_input ? kExitBadInput : EXIT_FAILURE;
}

}  // namespace cgmeter
