#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/signals.h"
#include "config/command_line.h"
#include "config/values.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/reload_signal.h"
#include "daemon/commands/running_daemon.h"

namespace cgmeter {
namespace {

/// Under the 90 s that systemd gives a reload.
constexpr std::chrono::seconds kReloadTimeout{60};

/// If run as root, takes the daemon's user ID as the real user ID, so that the daemon can send its
/// answer. The daemon has dropped CAP_KILL, so it can signal only processes of its own user.
void accept_signals_from(pid_t daemon) {
  struct stat process {};
  if (::stat(fmt::format("/proc/{}", daemon).c_str(), &process) != 0)
    throw Failure(system_error(errno, fmt::format("process {}", daemon)));
  if (::geteuid() == 0 && process.st_uid != 0 && ::setreuid(process.st_uid, 0) != 0)
    throw Failure(system_error(errno, "can't take the daemon's user ID"));
}

/// Whether the daemon accepted its settings. Nothing if it didn't answer.
std::optional<bool> ask_to_reload(pid_t daemon) {
  EventLoop loop;
  std::optional<bool> accepted;
  const SignalWatch answers(loop, {reload_signal::kAnswer}, [&](int /*signal*/) {
    accepted = answers.delivered().ssi_int == reload_signal::accepted;
    loop.stop();
  });
  accept_signals_from(daemon);
  if (!reload_signal::send(daemon, SIGHUP, reload_signal::request))
    throw Failure(system_error(errno, fmt::format("can't signal process {}", daemon)));
  Timer timeout(loop, [&] { loop.stop(); });
  timeout.arm(kReloadTimeout);
  loop.run();
  return accepted;
}

}  // namespace

int run_reload(const Arguments& arguments) {
  CommandLine command_line("cgmeter reload",
                           "Has the running daemon reload its settings, as SIGHUP does, and waits "
                           "for the outcome.");
  std::optional<pid_t> pid;
  command_line.add_value("--pid", "PID", "The daemon's process, if it is not found by itself",
                         [&](const std::string& value) {
                           pid = static_cast<pid_t>(parse_count(value, 1, INT32_MAX));
                         });
  command_line.set_footer("The exit status is 2 if the daemon has kept its old settings.");
  if (!command_line.parse(arguments)) return EXIT_SUCCESS;
  if (!pid) {
    const auto daemon = find_running_daemon(arguments);
    if (!daemon) throw Failure({0, "no running daemon found", "run as root, or give --pid"});
    pid = std::stoi(daemon->pid);
  }
  const std::optional<bool> accepted = ask_to_reload(*pid);
  if (!accepted) throw Failure({0, fmt::format("process {} did not answer", *pid)});
  if (!*accepted)
    throw BadInput("the daemon has refused the new settings, and keeps the old",
                   "its log says why");
  fmt::print("reloaded the settings\n");
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
