#include <fmt/core.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>

#include "base/log.h"
#include "base/signals.h"
#include "config/command_line.h"
#include "daemon/api/api.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/reload_signal.h"
#include "daemon/family_filter.h"
#include "daemon/http/routes.h"
#include "daemon/http/scrape/metrics_route.h"
#include "daemon/http/server/server.h"
#include "daemon/monitor.h"
#include "daemon/page/page.h"
#include "daemon/privileges.h"
#include "daemon/settings_for_host.h"
#include "daemon/why/route.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

/// This long after SIGTERM or SIGINT the daemon exits, even during a long scrape or the first scan.
/// That is safe, because the kernel releases all of the daemon's resources on exit.
constexpr std::chrono::milliseconds kShutdownTimeout{600};

constexpr std::string_view kDaemonHelp =
    R"(Without a command, cgmeter serves containers' metrics and perf counters to Prometheus.

{}
Examples:
  $ sudo cgmeter --perf.groups=ipc,cache     # serve http://localhost:8080/metrics
  $ sudo cgmeter why redis                   # why is redis slow, and who did it?
  $ cgmeter why --prometheus URL --at 03:12  # and last night, on any node?
  $ sudo cgmeter stat --container redis --duration 5s
)";

size_t max_connections(const Monitor& monitor, const DescriptorLimits& limits) {
  return std::clamp(monitor.memory().connections / HttpServer::kConnectionBytes,
                    DescriptorLimits::kMinConnections, limits.connections);
}

void serve(const Flags& flags) {
  // khugepaged can interrupt every CPU, also an isolated one, to make a huge page of the heap.
  ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  // The HTTP thread keeps these settings. A reload changes only the monitor's copy.
  const Settings settings = load_daemon_settings(flags);
  log::configure(settings.log_level, settings.log_format);
  WebSecurity security(settings.web.config_file);
  security.log_findings();
  const DescriptorLimits limits = raise_descriptor_limit();

  // Three threads: this one runs the monitor, one serves HTTP, and one waits for signals.
  EventLoop main_loop;
  EventLoop http_loop;
  EventLoop signal_loop;
  std::function<bool()> reload;
  Timer forced_exit(signal_loop, [] { std::_Exit(EXIT_SUCCESS); });
  const SignalWatch signals(signal_loop, {SIGTERM, SIGINT, SIGHUP}, [&](int signal) {
    if (signal == SIGHUP) {
      return main_loop.post(
          [&, hangup = signals.delivered()] { reload_signal::answer(hangup, reload()); });
    }
    forced_exit.arm(kShutdownTimeout);
    main_loop.post([&] { main_loop.stop(); });
  });

  Listener listener = listen_on(settings.web.listen_address).or_throw();
  const std::string address = listener.address;
  drop_unneeded_capabilities(settings);
  const LoopThread signal_thread(signal_loop);

  const FamilyFilter filter(settings.metrics);
  Monitor monitor(settings, main_loop, limits);
  reload = [&] { return monitor.reload([&] { return load_daemon_settings(flags); }); };
  monitor.log_setup();

  Routes routes(settings.web, http_loop, security);
  std::function<void(const Reading&, const ReadingRequest&)> on_reading;
  // Bytes of the largest reading since the last one that ran every exported collector.
  size_t largest = 0;
  SharedReadings readings(monitor, http_loop, [&](Monitor& asked, const ReadingRequest& request) {
    auto reading = asked.read(request);
    filter.apply(*reading);
    on_reading(*reading, request);
    return reading;
  });
  Page page(monitor, http_loop, readings, settings, [&](const Request& request) {
    return filter.admits(kProcesses) && routes.knows_client(request);
  });
  for (auto& [path, route] : page.routes()) routes.add(path, std::move(route));
  WhyRoute why(http_loop, readings, settings);
  routes.add(kWhyPath, [&](const ExchangePtr& exchange) { why.handle(exchange); });
  Api api(monitor, http_loop, readings, filter, settings);
  if (settings.web.api) {
    monitor.keep_events();
    routes.add_api([&](const ExchangePtr& exchange) { api.handle(exchange); });
  }
  // Last, so that this route replaces a route of the page with the same path.
  routes.add(settings.web.telemetry_path, metrics_route(readings, settings));
  HttpServer server(http_loop, std::move(listener), security, max_connections(monitor, limits),
                    {[&](const ExchangePtr& exchange) { routes.handle(exchange); },
                     [&](std::string_view path) { return routes.is_for_api(path); }},
                    std::bind_front(&Monitor::post_fault, &monitor));
  on_reading = [&](const Reading& reading, const ReadingRequest& request) {
    // Only a full reading resets the maximum. Otherwise the small reading of a scrape with
    // collect[] would raise the number of response slots, which large readings could then fill.
    if (request.without == settings.analysis_only) largest = 0;
    largest = std::max(largest, reading.bytes());
    server.fit_slots(monitor.memory().responses, largest);
  };
  log::info("listening on {} ({})", address, security.tls() ? "https" : "http");
  const LoopThread http_thread(http_loop);

  const size_t cgroups = monitor.start();
  monitor.mute_storms();
  monitor.log_findings();
  routes.set_ready();
  log::info("ready, with {} cgroups", cgroups);
  main_loop.run();
  log::info("stopping");
}

}  // namespace

int run_daemon(const Arguments& arguments, const std::string& commands) {
  CommandLine command_line("cgmeter", fmt::format(kDaemonHelp, commands));
  command_line.add_settings();
  command_line.accept_cadvisor_flags();
  command_line.set_footer("Defaults are in parentheses. cAdvisor's flags work too.");
  if (const auto flags = command_line.parse(arguments)) {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // a client or the log pipe may close
    serve(*flags);
  }
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
