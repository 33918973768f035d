#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.h"
#include "config/command_line.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/running_daemon.h"
#include "daemon/http/probe.h"

namespace cgmeter {
namespace {

constexpr const char* kHealthUrlVariable = "CADVISOR_HEALTHCHECK_URL";

/// Returns the defaults if no daemon is found.
Flags flags_of_running_daemon(const Arguments& own_arguments) {
  const auto daemon = find_running_daemon(own_arguments);
  if (!daemon) return {};
  CommandLine command_line("cgmeter", "");
  command_line.add_settings();
  command_line.accept_cadvisor_flags();
  Flags flags = command_line.parse(daemon->arguments).value_or(Flags{});
  daemon->add_address_to(flags);
  // The paths in the daemon's flags may be relative to its working directory.
  if (::chdir(("/proc/" + daemon->pid + "/cwd").c_str()) != 0) {
    throw Failure(system_error(errno, "can't enter the daemon's directory"));
  }
  return flags;
}

ProbeTarget own_health_endpoint(const WebSettings& web) {
  ListenAddress address = parse_listen_address(web.listen_address);
  if (address.host.empty() || address.host == "0.0.0.0" || address.host == "::") {
    address.host = "127.0.0.1";  // the listener accepts IPv4 and IPv6
  }
  return {address, "/healthz"};
}

}  // namespace

int run_health(const Arguments& arguments) {
  CommandLine command_line("cgmeter health",
                           "Exits with 0 if the daemon answers its health probe, else with 1.");
  command_line.accept_cadvisor_flags();
  command_line.set_footer(fmt::format(
      "The address comes from the daemon's flags: those given here, or else those of the daemon\n"
      "that is running. {} takes the place of the running daemon's.",
      kHealthUrlVariable));
  std::chrono::milliseconds timeout = std::chrono::seconds(5);
  command_line.add_value(
      "--timeout", "DURATION", "How long to wait for an answer (5s)", [&](const std::string& text) {
        timeout = std::chrono::ceil<std::chrono::milliseconds>(parse_duration(text));
        if (timeout.count() == 0) throw BadInput("must be above 0");
      });
  command_line.add_settings();
  const auto flags = command_line.parse(arguments);
  if (!flags) return EXIT_SUCCESS;

  const bool given =
      !flags->config_file.empty() || !flags->assignments.empty() || !flags->implied.empty();
  const char* url = std::getenv(kHealthUrlVariable);  // NOLINT(concurrency-mt-unsafe): one thread
  ProbeTarget target;
  bool may_use_tls = false;
  if (!given && url != nullptr && *url != '\0') {
    target = located(kHealthUrlVariable, [&] { return parse_probe_url(url); });
  } else {
    const WebSettings web = load_settings(given ? *flags : flags_of_running_daemon(arguments)).web;
    target = own_health_endpoint(web);
    may_use_tls = !web.config_file.empty();
  }

  // Try plain HTTP and then TLS, instead of reading the web config to choose. The config or a
  // certificate may be unreadable while it is being replaced, and the daemon keeps serving then.
  Result<unsigned> status = probe_status(target, timeout);
  if (!status && status.error().code == EPROTO && may_use_tls) {
    target.tls = true;
    status = probe_status(target, timeout);
  }
  if (!status) throw std::runtime_error(target.url() + ": " + status.error().message);
  if (*status != 200) throw std::runtime_error(fmt::format("{}: status {}", target.url(), *status));
  fmt::print("{}: ok\n", printable(target.url()));
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
