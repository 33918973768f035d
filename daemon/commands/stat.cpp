#include <cstdlib>

#include "base/signals.h"
#include "base/text.h"
#include "daemon/commands/commands.h"
#include "daemon/stat/child_command.h"
#include "daemon/stat/command_cgroup.h"
#include "daemon/stat/output.h"
#include "daemon/stat/reporter.h"

namespace cgmeter {
namespace {

/// A removed cgroup's CPU time can't be read, so up to this much of it is lost.
constexpr std::chrono::seconds kMaxSampleInterval{1};
/// How long the command may take to exit after a signal, before it gets SIGKILL.
constexpr std::chrono::seconds kCommandGrace{5};
constexpr std::chrono::milliseconds kCommandPollInterval{20};

constexpr int kExitCannotRun = 126;  // as in a shell
constexpr int kExitNotFound = 127;

sigset_t current_signal_mask() {
  sigset_t mask;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return mask;
}

/// True for SIGHUP under nohup. An ignored signal still reaches the signalfd while it is blocked.
bool is_ignored(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

/// One measurement, from its start to the exit status.
class StatRun {
 public:
  explicit StatRun(StatOptions options) : options_(std::move(options)) {}

  int run() {
    if (!options_.command.empty()) prepare_command();
    const StatScope scope(options_);
    Monitor monitor(monitor_settings(scope), loop_, raise_descriptor_limit());
    monitor.narrow([&](const Identity& cgroup) { return scope.covers(cgroup); });
    monitor.start();
    scope.expect_matches(monitor.cgroups());
    Meter meter(monitor);
    const StatReporter reporter(options_, scope, monitor.perf_status().value(), meter);
    StatOutput output(options_.output, options_.append, [this] {
      wait_until(Clock::now());
      return stop_signal_ != 0;
    });
    if (scope.list(meter).empty()) log::warn("the filters let no cgroup through so far");

    if (const auto error = child_ ? child_->start() : std::nullopt) {
      fmt::print(stderr, "cgmeter: {}\n", printable(error->message));
      return error->code == ENOENT ? kExitNotFound : kExitCannotRun;
    }
    if (!options_.interval && !options_.timeout && !child_ && ::isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "Counting until Ctrl-C.\n");
    }
    measure(meter, scope, [&](StatReport::Kind kind) { return output.write(reporter.text(kind)); });
    if (child_) return finish_command();
    if (scope.list(meter).empty()) throw std::runtime_error("no cgroup was selected");
    return EXIT_SUCCESS;
  }

 private:
  void prepare_command() {
    try {
      cgroup_.emplace(Mounts::find(options_.settings.paths).or_throw());
    } catch (const std::runtime_error& error) {
      if (!options_.selects) throw;
      // The command only sets the duration, so it needs no cgroup.
      log::write(log::Level::debug, error.what());
    }
    child_.emplace(options_.command, callers_mask_);
    if (cgroup_) cgroup_->add(child_->pid());
    if (options_.selects) return;
    options_.settings.selection = {};
    options_.cgroups = {cgroup_->id()};
  }

  Settings monitor_settings(const StatScope& scope) const {
    Settings settings = options_.settings;
    settings.selection = scope.selection();
    settings.collectors = {"perf", "cpu", "pressure"};
    settings.cgroups.linger = {};        // the meter gets every removed cgroup once anyway
    settings.cgroups.bpf_reads = false;  // loading takes longer than its few reads
    settings.perf.window = {};           // the meter keeps its own previous reading
    settings.perf.extras = {};
    settings.perf.few_cgroups = scope.is_explicit();
    return settings;
  }

  void measure(Meter& meter, const StatScope& scope,
               const std::function<bool(StatReport::Kind)>& print) {
    const auto after = [&](const std::optional<std::chrono::milliseconds>& time) {
      return time ? meter.started() + *time : Clock::time_point::max();
    };
    const Clock::time_point end = after(options_.timeout);
    Clock::time_point next_print = after(options_.interval);
    uint64_t printed = 0;
    for (bool over = false; !over;) {
      if (stop_signal_ == 0 && !has_command_ended()) {  // either may happen during a print
        wait_until(std::min({end, next_print, Clock::now() + kMaxSampleInterval}));
      }
      const Clock::time_point now = Clock::now();
      over = now >= end || stop_signal_ != 0 || has_command_ended();
      meter.sample();
      if (options_.interval) {
        if (now < next_print && !over) continue;
        if (!print(StatReport::interval)) return;
        over |= ++printed == options_.interval_count;
        // Keep a fixed schedule, so that intervals don't drift. A missed one merges into the next.
        while (next_print <= Clock::now()) next_print += *options_.interval;
      }
      meter.start_interval(
          [&](const MeteredCgroup& metered) { return scope.covers(*metered.identity); });
    }
    if (!options_.interval) {
      print(StatReport::whole);
    } else if (options_.summary || stop_signal_ != 0) {
      print(StatReport::summary);
    }
  }

  int finish_command() {
    if (has_command_ended()) return *child_->exit_status();
    const int signal = std::exchange(stop_signal_, 0);
    if (!from_terminal_) signal_command(signal != 0 ? signal : SIGTERM);
    const Clock::time_point deadline = Clock::now() + kCommandGrace;
    while (!command_processes().empty() && stop_signal_ == 0 && Clock::now() < deadline) {
      wait_until(Clock::now() + kCommandPollInterval);
    }
    signal_command(SIGKILL);
    const int status = child_->exit_status().value_or(kSignalledStatus + SIGKILL);
    const bool ended_as_planned = signal == 0 && (status == kSignalledStatus + SIGTERM ||
                                                  status == kSignalledStatus + SIGKILL);
    return ended_as_planned ? EXIT_SUCCESS : status;
  }

  /// The command's process and all of its descendants.
  std::set<pid_t> command_processes() {
    std::set<pid_t> pids = cgroup_ ? cgroup_->processes() : std::set<pid_t>{};
    if (!has_command_ended()) pids.insert(child_->pid());
    return pids;
  }

  void signal_command(int signal) {
    for (const pid_t pid : command_processes()) ::kill(pid, signal);
  }

  bool has_command_ended() { return child_ && child_->exit_status(); }

  /// Returns early if a stop signal arrives or the command exits.
  void wait_until(Clock::time_point deadline) {
    Timer timer(loop_, [this] { loop_.stop(); });
    timer.arm(deadline - Clock::now());
    loop_.run();
  }

  void take_signal(int signal) {
    if (signal == SIGPIPE || (signal == SIGHUP && is_ignored(signal))) return;
    if (signal == SIGCHLD && !has_command_ended()) return;
    if (signal != SIGCHLD) {
      stop_signal_ = signal;
      from_terminal_ = signals_.came_from_terminal();
    }
    loop_.stop();
  }

  StatOptions options_;
  EventLoop loop_;
  sigset_t callers_mask_ = current_signal_mask();
  // From here on no signal ends the process before it has removed the command's cgroup.
  SignalWatch signals_{loop_,
                       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGCHLD},
                       [this](int signal) { take_signal(signal); }};
  std::optional<CommandCgroup> cgroup_;
  std::optional<ChildCommand> child_;
  int stop_signal_ = 0;
  bool from_terminal_ = false;  // if so, the command received the signal too
};

}  // namespace

int run_stat(const Arguments& arguments) {
  std::optional<StatOptions> options = parse_stat_options(arguments);
  if (!options) return EXIT_SUCCESS;
  log::configure(options->settings.log_level, options->settings.log_format);
  return StatRun(std::move(*options)).run();
}

}  // namespace cgmeter
