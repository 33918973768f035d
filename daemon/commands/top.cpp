#include <unistd.h>

#include <clocale>
#include <cstdlib>

#include "base/log.h"
#include "base/signals.h"
#include "base/text.h"
#include "config/values.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/own_monitor.h"
#include "daemon/top/run.h"

namespace cgmeter {
namespace {

struct TopOptions {
  TopRun run;
  bool is_batch = ::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0;
  RemoteServer daemon;
  Settings settings;
};

/// Returns false after printing the help.
bool parse_top_options(const Arguments& arguments, TopOptions& options) {
  TopRun& run = options.run;
  CommandLine command_line(
      "cgmeter top", "Shows a live line for each workload: what it uses, and what holds it back.");
  command_line.add_value("WORD", "WORD", "Only the workloads whose name or image has every word",
                         [&](const std::string& word) {
                           run.choice.filter += (run.choice.filter.empty() ? "" : " ") + word;
                         });
  command_line.add_switch("-b,--batch", "Print plain lines, as without a terminal",
                          [&] { options.is_batch = true; });
  command_line.add_value(
      "-n,--iterations", "N", "End after this many tables",
      [&](const std::string& value) { run.iterations = parse_count(value, 1, 1'000'000'000); });
  command_line.add_value(
      "-d,--delay", "DURATION", "The time between tables; a bare number is seconds (2s)",
      [&](const std::string& value) {
        run.delay = parse_duration(value, "s");
        // A LiveView drops a reading after a minute, and rates need the previous reading.
        if (run.delay < std::chrono::milliseconds(100) || run.delay > std::chrono::seconds(50))
          throw BadInput("it must be from 100ms to 50s");
      });
  command_line.add_value(
      "-o,--sort", "COLUMN", "name, cpu, memory, disk, network, ipc or held-back (cpu)",
      [&](const std::string& value) {
        run.choice.sort =
            static_cast<TopSort>(parse_choice(value, {kTopSortNames.begin(), kTopSortNames.end()}));
      });
  command_line.add_switch("--pods", "Fold each pod's containers into one line",
                          [&] { run.choice.folds_pods = true; });
  options.daemon.add_url_flag(command_line, "--url",
                              "Ask the daemon at this URL, which needs no root");
  options.daemon.add_connection_flags(command_line);
  add_monitor_flags(command_line);
  const auto flags = command_line.parse(arguments);
  if (!flags) return false;
  options.daemon.check();
  options.settings = load_monitor_settings(*flags, options.daemon.url_flag());
  return true;
}

void run_on_source(const TopOptions& options, const TopSource& source, EventLoop& loop) {
  try {
    options.is_batch ? print_top(options.run, source, loop) : show_top(options.run, source, loop);
  } catch (const VerdictJson::exception&) {
    throw Failure({0, options.daemon.url() + ": the answer is not that of a cgmeter daemon"});
  }
}

}  // namespace

int run_top(const Arguments& arguments) {
  TopOptions options;
  if (!parse_top_options(arguments, options)) return EXIT_SUCCESS;
  log::configure(options.settings.log_level, options.settings.log_format);
  static_cast<void>(std::setlocale(LC_CTYPE, ""));  // NOLINT(concurrency-mt-unsafe): one thread
  EventLoop loop;
  if (!options.daemon.url().empty()) {
    run_on_source(options, source_of_daemon(options.daemon), loop);
    return EXIT_SUCCESS;
  }
  if (const auto hint = hint_without_root("top")) {
    log::warn("{}", hint->text());
    options.run.notice = "Without root, " + hint->remedy;
  }
  options.settings.collectors.insert("network");
  options.settings.perf.groups = {"ipc"};
  if (!options.is_batch) block_signals(kTerminalSignals);
  Monitor monitor(options.settings, loop, raise_descriptor_limit());
  monitor.start();
  run_on_source(options, source_of_monitor(monitor, options.settings), loop);
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
