#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/signals.h"
#include "base/text.h"
#include "config/command_line.h"
#include "config/values.h"
#include "daemon/commands/commands.h"
#include "daemon/monitor.h"
#include "daemon/why/report.h"
#include "daemon/workload_names.h"
#include "metrics/families.h"
#include "metrics/interval/history.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kUsualDuration{5};

struct WhyOptions {
  std::vector<std::string> names;
  std::chrono::nanoseconds duration = kUsualDuration;
  std::optional<size_t> top;
  bool json = false;
  Settings settings;

  bool asks_about(const Identity& workload) const {
    return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
             return names_workload(name, workload, settings.paths.cgroupfs);
           });
  }
};

constexpr size_t kUsualTop = 5;

bool is_offered_to_why(const Option& option) {
  return std::ranges::any_of(
      std::array{"path.rootfs", "path.procfs", "path.sysfs", "path.cgroupfs", "cgroup.include",
                 "cgroup.exclude", "cgroup.containers-only", "cgroup.prefixes",
                 "cgroup.max-tracked", "runtime.docker-root", "runtime.containerd-state",
                 "contention.neighbors", "contention.max-workloads", "perf.cpus", "perf.backend",
                 "log.level", "log.format"},
      [&](const char* name) { return option.name == name; });
}

std::optional<WhyOptions> parse_why_options(const Arguments& arguments) {
  WhyOptions options;
  CommandLine command_line("cgmeter why",
                           "Watches for a few seconds, and says what held each workload back and "
                           "what to change. It needs no daemon.");
  command_line.add_value("NAME", "NAME", "Containers, pods, services or cgroups; * and ? work",
                         [&](const std::string& name) {
                           if (trim(name).empty()) throw BadInput("the value is empty");
                           options.names.emplace_back(trim(name));
                         });
  command_line.add_value("-d,--duration", "DURATION",
                         "How long to watch; a bare number is seconds. Ctrl-C ends it sooner (5s)",
                         [&](const std::string& value) {
                           options.duration = parse_duration(value, "s");
                           if (options.duration < std::chrono::milliseconds(100))
                             throw BadInput("it must be at least 100ms");
                         });
  command_line.add_value(
      "--top", "N", "The most workloads to show. By default 5, or all that are named",
      [&](const std::string& value) { options.top = parse_count(value, 1, 1'000'000); });
  command_line.add_switch("-j,--json", "Print one JSON object", [&] { options.json = true; });
  command_line.add_settings(is_offered_to_why);
  command_line.set_footer("With no name it lists the workloads that are worst off.");
  auto flags = command_line.parse(arguments);
  if (!flags) return std::nullopt;
  flags->implied.push_back({"log.level", "warn", "why"});
  options.settings = load_settings(*flags);
  return options;
}

Settings settings_for_why(Settings settings, std::chrono::nanoseconds duration) {
  settings.collectors = {"blocking", "contention", "cpu",  "diskio", "limits",
                         "memory",   "oom",        "perf", "pids",   "pressure"};
  settings.cgroups.linger = 2 * duration + std::chrono::minutes(1);
  settings.analysis_only.clear();
  settings.metrics = {};  // a config file's filters are for the daemon's clients
  settings.cgroups.kept_files = 0;
  settings.cgroups.bpf_reads = false;  // loading the program would take longer than two readings
  settings.perf.events = settings.perf.cadvisor_file = "";
  settings.perf.groups = {"ipc", "topdown"};
  settings.perf.extras = {};
  settings.perf.window = {};  // since the previous reading
  return settings;
}

std::vector<Error> blind_spots_of(const Reading& reading) {
  std::vector<Error> blind_spots = reading.host().blind_spots;
  const auto is_of_workload = [&](const Sample& sample) {
    return reading.subjects()[sample.subject].is_workload;
  };
  if (std::ranges::none_of(reading.samples(kMemoryPressure), is_of_workload) &&
      std::ranges::none_of(reading.samples(kBlocked), is_of_workload)) {
    blind_spots.push_back(
        {0, "Can't see stalls on memory and I/O here", "that needs cgroup v2 mounted, and psi=1"});
  }
  return blind_spots;
}

WhyReport make_why_report(const WhyOptions& options, const Interval& interval,
                          const Observations& observations, bool was_interrupted) {
  WhyReport report{interval.seconds()};
  report.verdicts = judge(interval, options.settings.sched.neighbors, observations);
  const bool is_named = report.shows_thread_time = !options.names.empty();
  std::erase_if(report.verdicts,
                [&](const Verdict& verdict) { return !options.asks_about(*verdict.identity); });
  report.is_cut_short =
      was_interrupted && interval.seconds() < std::chrono::duration<double>(kUsualDuration).count();
  for (Verdict& verdict : report.verdicts) {
    if (report.is_cut_short) verdict.keep_only_events();
    report.has_unseen |= !verdict.unseen.empty();
  }
  std::ranges::stable_sort(report.verdicts, std::greater(), &Verdict::rank);
  report.workloads = report.verdicts.size();
  const auto is_held_back = [](const Verdict& verdict) { return !verdict.holdups.empty(); };
  const auto held_back = static_cast<size_t>(std::ranges::count_if(report.verdicts, is_held_back));
  const size_t shown = std::min(is_named ? report.workloads : held_back,
                                options.top.value_or(is_named ? SIZE_MAX : kUsualTop));
  report.verdicts.resize(shown);
  report.left_out = held_back - std::min(held_back, shown);
  if (report.workloads > 0) report.blind_spots = blind_spots_of(*interval.earlier());
  return report;
}

/// A kill in a cgroup that has been removed is attributed only after a grace period. The daemon
/// reports such a kill in a later reading, but `why` takes no later one.
void await_pending_events(Monitor& monitor, EventLoop& loop) {
  constexpr std::chrono::milliseconds kStep{20};
  constexpr std::chrono::seconds kLongestWait{1};  // kills may keep coming
  monitor.find_events();
  const Clock::time_point deadline = Clock::now() + kLongestWait;
  Timer step(loop, [&] { loop.stop(); });
  while (monitor.has_pending_events() && Clock::now() < deadline) {
    step.arm(kStep);
    loop.run();
  }
}

}  // namespace

int run_why(const Arguments& arguments) {
  const std::optional<WhyOptions> options = parse_why_options(arguments);
  if (!options) return EXIT_SUCCESS;
  log::configure(options->settings.log_level, options->settings.log_format);

  EventLoop loop;
  bool was_interrupted = false;
  const SignalWatch signals(loop, {SIGINT, SIGTERM}, [&](int /*signal*/) {
    was_interrupted = true;
    loop.stop();
  });
  Monitor monitor(settings_for_why(options->settings, options->duration), loop,
                  raise_descriptor_limit());
  monitor.start();
  const ReadingRequest request{Reading::Purpose::analysis};
  History history(verdict_families(), {});
  history.add(*monitor.read(request));
  expect_workloads(options->names, *history.readings().back(), options->settings.paths.cgroupfs);
  const auto sampler = monitor.start_sampling(
      [&](const Identity& workload) { return options->asks_about(workload); });
  log::info("watching for {:.3g} s", std::chrono::duration<double>(options->duration).count());
  Timer end(loop, [&] { loop.stop(); });
  end.arm(options->duration);
  loop.run();
  await_pending_events(monitor, loop);
  const ReadingPtr later = monitor.read(request);
  const Interval interval = history.up_to(*later);

  const WhyReport report =
      make_why_report(*options, interval, sampler->finish(interval.seconds()), was_interrupted);
  fmt::print("{}", options->json ? format_why_json(report) : format_why_text(report));
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
