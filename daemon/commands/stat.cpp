#include <unistd.h>

#include <algorithm>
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

/// The longest time between two readings. A removed cgroup's CPU time can't be read, so the CPU
/// time since the last reading is lost.
constexpr std::chrono::seconds kMaxSampleInterval{1};
/// The time between readings with --wait, which bounds how late the start and the end of a cgroup
/// are noticed.
constexpr std::chrono::milliseconds kWaitingSampleInterval{100};
/// How long the command may take to exit after a signal, before it gets SIGKILL.
constexpr std::chrono::seconds kCommandGrace{5};
constexpr std::chrono::milliseconds kCommandPollInterval{20};

constexpr int kExitCannotRun = 126;  // as in a shell
constexpr int kExitNotFound = 127;

/// True for SIGHUP under nohup. An ignored signal still reaches the signalfd while it is blocked.
bool is_ignored(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

std::vector<std::shared_ptr<const Identity>> identities_in(const Meter& meter) {
  std::vector<std::shared_ptr<const Identity>> identities;
  for (const auto& [id, metered] : meter.cgroups()) identities.push_back(metered.identity);
  return identities;
}

void restart_now(Meter& meter) {
  meter.sample();
  meter.restart([](const MeteredCgroup&) { return true; });
}

/// One measurement, from its start to the exit status.
class StatRun {
 public:
  explicit StatRun(StatOptions options) : options_(std::move(options)) {}

  int run() {
    if (!options_.command.empty()) prepare_command();
    StatScope scope(options_);
    Monitor monitor(monitor_settings(scope), loop_, raise_descriptor_limit());
    monitor.narrow([&](const Identity& cgroup) { return scope.covers(cgroup); });
    monitor.start();
    scope.prefer_containers(monitor.cgroups());
    if (options_.verbosity > 0) monitor.log_setup();
    const std::vector<BadInput> unmatched = scope.unmatched(monitor.cgroups());
    if (!unmatched.empty() && !options_.wait) throw BadInput(unmatched.front());
    Meter meter(monitor);
    const auto* perf = monitor.find_collector<PerfCollector>();
    StatReporter reporter(options_, scope, perf != nullptr ? perf->status() : PerfStatus(), meter);
    StatOutput output(options_.output, options_.append, options_.output_fd.value_or(STDOUT_FILENO),
                      [this] {
                        wait_until(Clock::now());
                        return stop_signal_ != 0;
                      });
    if (!unmatched.empty() && !child_) await_first(meter, scope, unmatched.size());
    if (unmatched.empty() && scope.list(meter).empty())
      log::warn("the filters let no cgroup through so far");
    if (!options_.interval && !options_.timeout && !options_.wait && !child_ &&
        ::isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "Counting until Ctrl-C.\n");
    }
    const int status = run_all(meter, scope, reporter, output);
    if (!child_ && scope.list(meter).empty()) throw std::runtime_error("no cgroup was selected");
    return status;
  }

 private:
  /// Returns the last run's exit status.
  int run_all(Meter& meter, const StatScope& scope, StatReporter& reporter, StatOutput& output) {
    const auto print = [&](StatReport::Kind kind) { return output.write(reporter.text(kind)); };
    for (uint64_t run = 1;; ++run) {
      if (run > 1) fork_command();
      run_hook("--pre", options_.pre);
      if (options_.sync) ::sync();
      if (run > 1 || options_.sync || !options_.pre.empty()) restart_now(meter);
      if (const auto error = child_ ? child_->start() : std::nullopt) {
        fmt::print(stderr, "cgmeter: {}\n", printable(error->message));
        return error->code == ENOENT ? kExitNotFound : kExitCannotRun;
      }
      if (options_.delay) {
        if (stop_signal_ == 0 && !has_command_ended()) wait_until(Clock::now() + *options_.delay);
        restart_now(meter);
      }
      const bool is_read = measure(meter, scope, print);
      const bool is_last = run == options_.runs || stop_signal_ != 0;
      if (child_ && !options_.selects) reporter.set_command_rss(child_->peak_rss_bytes());
      // A run that was cut short would spoil the mean.
      if (options_.runs > 1 && (stop_signal_ == 0 || run == 1)) reporter.add_run();
      if (is_last && !options_.interval) print(StatReport::whole);
      if (options_.interval && is_read && (options_.summary || stop_signal_ != 0))
        print(StatReport::summary);
      const int status = child_ ? finish_command() : EXIT_SUCCESS;
      run_hook("--post", options_.post);
      if (is_last) return status;
    }
  }

  /// Runs the script of --pre or --post, outside the command's cgroup. A signal that stops the
  /// measurement, such as SIGINT, kills the script.
  void run_hook(const char* flag, const std::string& script) {
    if (script.empty() || stop_signal_ != 0) return;
    ChildCommand hook({"/bin/sh", "-c", script}, caller_);
    if (const auto error = hook.start()) throw Failure(*error);
    while (!hook.exit_status() && stop_signal_ == 0)
      wait_until(Clock::now() + kCommandPollInterval);
    const int status = hook.exit_status().value_or(0);
    if (status != 0 && stop_signal_ == 0)
      throw std::runtime_error(fmt::format("{} ended with status {}", flag, status));
  }

  /// Returns once fewer than `missing` of the requested names match no cgroup. The counts of the
  /// cgroup that has appeared begin at its discovery.
  void await_first(Meter& meter, const StatScope& scope, size_t missing) {
    if (::isatty(STDERR_FILENO) != 0) fmt::print(stderr, "Waiting for it to start.\n");
    const auto is_covered = [&](const MeteredCgroup& metered) {
      return scope.covers(*metered.identity);
    };
    while (true) {
      const std::vector<BadInput> unmatched = scope.unmatched(identities_in(meter));
      if (unmatched.size() < missing) return;
      if (stop_signal_ != 0) throw Failure(unmatched.front().error());
      meter.start_interval(is_covered);
      meter.restart(is_covered);  // a container that has no name yet may turn out to match
      wait_until(Clock::now() + kWaitingSampleInterval);
      meter.sample();
    }
  }

  bool have_awaited_ended(const Meter& meter, const StatScope& scope) const {
    return options_.wait && !child_ &&
           std::ranges::all_of(scope.list(meter),
                               [](const auto& entry) { return entry.metered->removed; }) &&
           scope.unmatched(identities_in(meter)).empty();
  }

  void fork_command() {
    child_.emplace(options_.command, caller_);
    if (cgroup_) cgroup_->add(child_->pid());
  }

  void prepare_command() {
    try {
      cgroup_.emplace(Mounts::find(options_.settings.paths).or_throw());
    } catch (const std::runtime_error& error) {
      if (!options_.selects) throw;
      // The command only sets the duration, so it needs no cgroup.
      log::write(log::Level::debug, error.what());
    }
    fork_command();
    if (options_.selects) return;
    options_.settings.selection = {};
    options_.cgroups = {cgroup_->id()};
  }

  Settings monitor_settings(const StatScope& scope) const {
    Settings settings = options_.settings;
    settings.selection = scope.selection();
    settings.collectors = {"cpu", "pressure"};
    if (options_.counts_events) settings.collectors.insert("perf");
    if (options_.format == StatFormat::table ||
        std::ranges::count(options_.tool_events, "peak_memory", &ToolEvent::name) > 0)
      settings.collectors.insert("memory");
    settings.cgroups.linger = {};  // the meter gets every removed cgroup once anyway
    // Loading the BPF program would take longer than the few readings of `stat`.
    settings.cgroups.bpf_reads = false;
    settings.perf.window = {};  // the meter keeps its own previous reading
    settings.perf.extras = {};
    settings.perf.few_cgroups = scope.is_explicit();
    return settings;
  }

  /// Takes readings until the run ends, and prints each interval of -I. Returns false if the output
  /// has no reader any more.
  bool measure(Meter& meter, const StatScope& scope,
               const std::function<bool(StatReport::Kind)>& print) {
    const auto after = [&](const std::optional<std::chrono::nanoseconds>& time) {
      return time ? meter.started() + *time : Clock::time_point::max();
    };
    const Clock::time_point end = after(options_.timeout);
    Clock::time_point next_print = after(options_.interval);
    uint64_t printed = 0;
    for (bool over = false; !over;) {
      if (stop_signal_ == 0 && !has_command_ended()) {  // either may happen during a print
        const Clock::duration step = options_.wait ? kWaitingSampleInterval : kMaxSampleInterval;
        wait_until(std::min({end, next_print, Clock::now() + step}));
      }
      const Clock::time_point now = Clock::now();
      over = now >= end || stop_signal_ != 0 || has_command_ended();
      meter.sample();
      over |= have_awaited_ended(meter, scope);
      if (options_.interval) {
        if (now < next_print && !over) continue;
        if (!print(StatReport::interval)) return false;
        over |= ++printed == options_.interval_count;
        // Keep a fixed schedule, so that intervals don't drift. A missed interval merges into the
        // next.
        while (next_print <= Clock::now()) next_print += *options_.interval;
      }
      meter.start_interval(
          [&](const MeteredCgroup& metered) { return scope.covers(*metered.identity); });
    }
    return true;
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
  CallersState caller_;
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
