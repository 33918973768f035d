#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/http_client.h"
#include "base/text.h"
#include "config/command_line.h"
#include "config/values.h"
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

/// The URL of the daemon's /healthz, without "http://" or "https://".
std::string own_health_endpoint(const WebSettings& web) {
  ListenAddress address = parse_listen_address(web.listen_address);
  if (address.host.empty() || address.host == "0.0.0.0" || address.host == "::") {
    address.host = "127.0.0.1";  // the listener accepts IPv4 and IPv6
  }
  return join_host_port(address.host, std::to_string(address.port)) + "/healthz";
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
  // Don't verify the certificate: the request holds no secret, and the daemon's certificate need
  // not be valid for the loopback address.
  HttpOptions http{.user_agent = std::string(kProbeAgent), .checks_certificate = false};
  command_line.add_value("--timeout", "DURATION", "How long to wait for an answer (5s)",
                         [&](const std::string& text) { http.timeout = parse_timeout(text); });
  command_line.add_settings();
  const auto flags = command_line.parse(arguments);
  if (!flags) return EXIT_SUCCESS;

  const bool given =
      !flags->config_file.empty() || !flags->assignments.empty() || !flags->implied.empty();
  // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
  const char* chosen = std::getenv(kHealthUrlVariable);
  std::string url;
  std::string url_with_tls;
  if (!given && chosen != nullptr && *chosen != '\0') {
    url = chosen;
    located(kHealthUrlVariable, [&] { check_http_url(url); });
  } else {
    const WebSettings web = load_settings(given ? *flags : flags_of_running_daemon(arguments)).web;
    url = "http://" + own_health_endpoint(web);
    if (!web.config_file.empty()) url_with_tls = "https://" + own_health_endpoint(web);
  }

  // Try plain HTTP and then TLS, instead of reading the web config to choose. The config or a
  // certificate may be unreadable while it is being replaced, and the daemon keeps serving then.
  Result<HttpReply> reply = http_request(url, http);
  if (!reply && reply.error().code == EPROTO && !url_with_tls.empty()) {
    url = url_with_tls;
    reply = http_request(url, http);
  }
  if (!reply) throw std::runtime_error(url + ": " + reply.error().message);
  if (reply->status != 200)
    throw std::runtime_error(fmt::format("{}: status {}", url, reply->status));
  fmt::print("{}: ok\n", printable(url));
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
