#include <re2/re2.h>

#include <csignal>
#include <cstdlib>

#include "base/signals.h"
#include "base/text.h"
#include "config/values.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/own_monitor.h"
#include "daemon/prometheus/promql.h"
#include "daemon/why/past.h"
#include "daemon/why/route.h"
#include "daemon/why/text.h"
#include "daemon/workload_names.h"
#include "metrics/interval/history.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kDefaultDuration{5};

struct WhyOptions {
  WhyQuestion question;
  PastPeriod period{std::chrono::system_clock::now()};
  std::string past_flag;  // the last flag given that needs --prometheus, or empty
  std::string since;
  bool json = false;
  RemoteServer server;
  Settings settings;

  std::chrono::nanoseconds duration() const { return period.duration.value_or(kDefaultDuration); }
};

void add_past_flags(CommandLine& command_line, WhyOptions& options) {
  command_line.begin_group("Asking a daemon or a Prometheus");
  options.server.add_url_flag(command_line, "--url",
                              "Ask the daemon at this URL, which needs no root");
  options.server.add_url_flag(command_line, "--prometheus", "Ask about the past, on any node");
  command_line.add_value(
      "--at", "TIME", "When the interval ends: 03:12, 'yesterday 14:00', '2h ago' (now)",
      [&](const std::string& value) {
        options.past_flag = "--at";
        options.period.end = parse_past_time(value, std::chrono::system_clock::now());
      });
  command_line.add_value("--since", "WHEN",
                         "List the episodes of the 12h or 2d before that, or since a time",
                         [&](const std::string& value) {
                           options.past_flag = "--since";
                           if (trim(value).empty()) throw BadInput("the value is empty");
                           options.since = value;
                         });
  command_line.add_value("--label", "NAME=VALUE",
                         "Only the series with this label, such as cluster=east",
                         [&](const std::string& label) {
                           options.past_flag = "--label";
                           const auto [name, value] = split_once(label, '=');
                           if (!RE2::PartialMatch(label, "^[a-zA-Z_][a-zA-Z0-9_]*="))
                             throw BadInput(fmt::format("'{}' is not like cluster=east", label));
                           options.period.scope.push_back(label_matcher(name, "=", value));
                         });
  options.server.add_connection_flags(command_line);
}

/// Returns false after printing the help.
bool parse_why_options(const Arguments& arguments, WhyOptions& options) {
  CommandLine command_line("cgmeter why",
                           "Says what held each workload back, and what to change. It watches this "
                           "host for a few seconds, or asks a daemon or a Prometheus.");
  command_line.add_value(
      "NAME", "NAME",
      "Containers, pods, deployments, namespaces, services or cgroups; * and ? work",
      [&](const std::string& name) {
        if (trim(name).empty()) throw BadInput("the value is empty");
        options.question.names.emplace_back(trim(name));
      });
  command_line.add_value(
      "-d,--duration", "DURATION",
      "How long to watch; a bare number is seconds. Ctrl-C ends it sooner (5s). With "
      "--prometheus, the interval (5m), or each step of --since",
      [&](const std::string& value) {
        options.period.duration = parse_duration(value, "s");
        if (options.duration() < std::chrono::milliseconds(100))
          throw BadInput("it must be at least 100ms");
      });
  command_line.add_value(
      "--top", "N", "The most workloads to show. By default 5, or all that are named",
      [&](const std::string& value) { options.question.top = parse_count(value, 1, 1'000'000); });
  command_line.add_switch("-j,--json", "Print one JSON object", [&] { options.json = true; });
  add_past_flags(command_line, options);
  add_monitor_flags(command_line);
  command_line.set_footer("With no name it lists the workloads that are worst off.");
  const auto flags = command_line.parse(arguments);
  if (!flags) return false;
  options.server.check();
  if (!options.past_flag.empty() && options.server.url_flag() != "--prometheus")
    throw BadInput(options.past_flag + " needs --prometheus", "cgmeter itself keeps no history");
  if (!options.since.empty())
    options.period.since =
        located("--since", [&] { return parse_start(options.since, options.period.end); });
  options.settings = load_monitor_settings(*flags, options.server.url_flag());
  options.question.cgroupfs = options.settings.paths.cgroupfs;
  options.question.max_culprits = options.settings.sched.neighbors;
  return true;
}

/// Runs the event loop until no OOM kill is waiting to be attributed, for at most a second. A kill
/// in a removed cgroup is attributed only after a grace period. The daemon reports such a kill in a
/// later reading, but `why` is about to take its last reading.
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

VerdictJson watch_this_host(const WhyOptions& options) {
  const WhyQuestion& question = options.question;
  Settings settings = options.settings;
  settings.cgroups.linger = 2 * options.duration() + std::chrono::minutes(1);
  settings.cgroups.kept_files = 0;
  settings.cgroups.bpf_reads = false;  // loading the program would take longer than two readings
  settings.sched.peak_window = std::max(settings.sched.peak_window, options.duration());

  EventLoop loop;
  bool was_interrupted = false;
  const SignalWatch signals(loop, {SIGINT, SIGTERM}, [&](int /*signal*/) {
    was_interrupted = true;
    loop.stop();
  });
  Monitor monitor(std::move(settings), loop, raise_descriptor_limit());
  monitor.start();
  const ReadingRequest request{Reading::Purpose::analysis};
  History history(verdict_families(), {});
  history.add(*monitor.read(request));
  expect_workloads(question.names, *history.readings().back(), question.cgroupfs);
  const auto sampler = monitor.start_sampling(
      [&](const Identity& workload) { return question.asks_about(workload); });
  log::info("watching for {:.3g} s", std::chrono::duration<double>(options.duration()).count());
  Timer end(loop, [&] { loop.stop(); });
  end.arm(options.duration());
  loop.run();
  await_pending_events(monitor, loop);
  const ReadingPtr later = monitor.read(request);
  const Interval interval = history.up_to(*later);

  WhyResult findings = find_on_host(question, interval, sampler->finish(interval.seconds()));
  findings.is_cut_short =
      was_interrupted &&
      interval.seconds() < std::chrono::duration<double>(kDefaultDuration).count();
  if (const auto hint = hint_without_root("why")) findings.blind_spots.push_back(*hint);
  return make_report(question, std::move(findings));
}

VerdictJson ask_daemon(const WhyOptions& options) {
  const auto duration = std::chrono::ceil<std::chrono::milliseconds>(options.duration());
  UrlParameters parameters{{"duration", fmt::format("{}ms", duration.count())}};
  for (const std::string& name : options.question.names) parameters.emplace_back("name", name);
  if (options.question.top) parameters.emplace_back("top", std::to_string(*options.question.top));
  return options.server.ask(RemoteServer::Method::get, kWhyPath, parameters, duration);
}

VerdictJson answer_why(const WhyOptions& options) {
  if (options.server.url_flag().empty()) return watch_this_host(options);
  if (options.server.url_flag() == "--url") return ask_daemon(options);
  return report_on_past(options.server, options.question, options.period);
}

}  // namespace

int run_why(const Arguments& arguments) {
  WhyOptions options;
  if (!parse_why_options(arguments, options)) return EXIT_SUCCESS;
  log::configure(options.settings.log_level, options.settings.log_format);
  const VerdictJson report = answer_why(options);
  try {
    const std::string text = format_report(report, options.question);
    fmt::print("{}", options.json ? report.dump(-1, ' ', /*ensure_ascii=*/true) + '\n' : text);
  } catch (const VerdictJson::exception&) {
    throw Failure({0, options.server.url() + ": the answer is not that of a cgmeter daemon"});
  }
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
