#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/result.h"
#include "base/text.h"
#include "daemon/commands/commands.h"

namespace cgmeter {
namespace {

struct Command {
  std::string_view name;
  int (*run)(const Arguments&);
  std::string_view help;
};

constexpr auto kCommands = std::to_array<Command>({
    {"why", run_why, "Say what holds each workload back, and who is to blame"},
    {"top", run_top, "Show each workload's use, and what holds it back, live"},
    {"stat", run_stat, "Print each container's counters, as perf stat does"},
    {"check", run_check, "Say what will and won't work on this host, and the fix"},
    {"events", run_events, "List the events and groups that this host can count"},
    {"list", run_list, "List them by the categories of perf list"},
    {"health", run_health, "Check that the running daemon answers"},
    {"reload", run_reload, "Make the running daemon reload its settings"},
    {"rules", run_rules, "Print Prometheus recording rules for the groups' formulas"},
});

/// Opens /dev/null on each standard stream that is closed. Otherwise a file opened later would get
/// that descriptor, and the log would be written to that file.
void fill_closed_standard_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);  // NOLINT(android-cloexec-open)
  }
}

int dispatch(const Arguments& arguments) {
  std::string summary = "Commands, each with its own --help:\n";
  std::vector<std::string> names;
  for (const Command& command : kCommands) {
    if (!arguments.empty() && arguments[0] == command.name) {
      return command.run({arguments.begin() + 1, arguments.end()});
    }
    summary += fmt::format("  cgmeter {:<8} {}\n", command.name, command.help);
    names.emplace_back(command.name);
  }
  if (!arguments.empty() && !arguments[0].starts_with('-')) {
    throw BadInput(fmt::format("unknown command '{}'", arguments[0]),
                   did_you_mean(arguments[0], names));
  }
  return run_daemon(arguments, summary);
}

int fail(const std::exception& error, int status) {
  static_cast<void>(std::fputs(("cgmeter: " + printable(error.what()) + "\n").c_str(), stderr));
  return status;
}

}  // namespace
}  // namespace cgmeter

int main(int argc, char** argv) {
  try {
    cgmeter::fill_closed_standard_streams();
    const int status = cgmeter::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) {
      throw cgmeter::Failure(cgmeter::system_error(errno, "can't write the output"));
    }
    return status;
  } catch (const cgmeter::BadInput& bad) {
    return cgmeter::fail(bad, cgmeter::kExitBadInput);
  } catch (const std::exception& error) {
    return cgmeter::fail(error, EXIT_FAILURE);
  }
}
