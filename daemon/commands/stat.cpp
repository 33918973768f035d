#include <cstdlib>

#include "base/signals.h"
#include "base/text.h"
#include "daemon/commands/commands.h"
#include "daemon/stat/command_cgroup.h"
#include "daemon/stat/output.h"
#include "daemon/stat/reporter.h"
#include "daemon/stat/workload.h"

namespace cgmeter {
namespace {

/// A cgroup's CPU time goes with it, so this is the most that is lost of one that is removed.
constexpr std::chrono::seconds kLongestSamplePause{1};
/// For a command that has been asked to end, before it is killed.
constexpr std::chrono::seconds kCommandGrace{5};
constexpr std::chrono::milliseconds kCommandPollPause{20};

constexpr int kExitCannotRun = 126;  // as in a shell
constexpr int kExitNotFound = 127;

sigset_t current_signal_mask() {
  sigset_t mask;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return mask;
}

/// As SIGHUP is under nohup. Blocked signals arrive even so.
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

    if (const auto error = workload_ ? workload_->start() : std::nullopt) {
      fmt::print(stderr, "cgmeter: {}\n", printable(error->message));
      return error->code == ENOENT ? kExitNotFound : kExitCannotRun;
    }
    if (!options_.interval && !options_.timeout && !workload_ && ::isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "Counting until Ctrl-C.\n");
    }
    measure(meter, scope, [&](StatReport::Kind kind) { return output.write(reporter.text(kind)); });
    if (workload_) return finish_command();
    if (scope.list(meter).empty()) throw std::runtime_error("no cgroup was selected");
    return EXIT_SUCCESS;
  }

 private:
  void prepare_command() {
    try {
      cgroup_.emplace(Mounts::find(options_.settings.paths).or_throw());
    } catch (const std::runtime_error& error) {
      if (!options_.selects) throw;
      log::write(log::Level::debug,
                 error.what());  // it only sets the duration, so it can do without
    }
    workload_.emplace(options_.command, callers_mask_);
    if (cgroup_) cgroup_->add(workload_->pid());
    if (options_.selects) return;
    options_.settings.selection = {};
    options_.cgroups = {cgroup_->id()};
  }

  Settings monitor_settings(const StatScope& scope) const {
    Settings settings = options_.settings;
    settings.selection = scope.selection();
    settings.collectors = {"perf", "cpu", "pressure"};
    settings.cgroups.linger = {};  // the meter gets every removed cgroup once anyway
    settings.perf.window = {};     // and keeps its own earlier reading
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
      if (stop_signal_ == 0 && !has_command_ended()) {  // either may have come during a print
        wait_until(std::min({end, next_print, Clock::now() + kLongestSamplePause}));
      }
      const Clock::time_point now = Clock::now();
      over = now >= end || stop_signal_ != 0 || has_command_ended();
      meter.sample();
      if (options_.interval) {
        if (now < next_print && !over) continue;
        if (!print(StatReport::interval)) return;
        over |= ++printed == options_.interval_count;
        // On a fixed grid, so that intervals don't drift. One that was missed joins the next.
        while (next_print <= Clock::now()) next_print += *options_.interval;
      }
      meter.start_interval([&](const Metered& metered) { return scope.covers(*metered.identity); });
    }
    if (!options_.interval) {
      print(StatReport::whole);
    } else if (options_.summary || stop_signal_ != 0) {
      print(StatReport::summary);
    }
  }

  int finish_command() {
    if (has_command_ended()) return *workload_->exit_status();
    const int signal = std::exchange(stop_signal_, 0);
    if (!from_terminal_) signal_command(signal != 0 ? signal : SIGTERM);
    const Clock::time_point deadline = Clock::now() + kCommandGrace;
    while (!command_processes().empty() && stop_signal_ == 0 && Clock::now() < deadline) {
      wait_until(Clock::now() + kCommandPollPause);
    }
    signal_command(SIGKILL);
    const int status = workload_->exit_status().value_or(kSignalledStatus + SIGKILL);
    const bool ended_as_planned = signal == 0 && (status == kSignalledStatus + SIGTERM ||
                                                  status == kSignalledStatus + SIGKILL);
    return ended_as_planned ? EXIT_SUCCESS : status;
  }

  /// Its own, and all that it has started.
  std::set<pid_t> command_processes() {
    std::set<pid_t> pids = cgroup_ ? cgroup_->processes() : std::set<pid_t>{};
    if (!has_command_ended()) pids.insert(workload_->pid());
    return pids;
  }

  void signal_command(int signal) {
    for (const pid_t pid : command_processes()) ::kill(pid, signal);
  }

  bool has_command_ended() { return workload_ && workload_->exit_status(); }

  /// Or until a signal comes, or the command ends.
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
  std::optional<Workload> workload_;
  int stop_signal_ = 0;
  bool from_terminal_ = false;  // and so the command has had the signal too
};

}  // namespace

int run_stat(const Arguments& arguments) {
  std::optional<StatOptions> options = parse_stat_options(arguments);
  if (!options) return EXIT_SUCCESS;
  log::configure(options->settings.log_level, options->settings.log_format);
  return StatRun(std::move(*options)).run();
}

}  // namespace cgmeter
