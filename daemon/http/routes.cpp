#include "daemon/http/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/files.h"

namespace cgmeter {

namespace {

/// Redirects "/prefix" to "/prefix/", against which the page's relative URLs resolve.
Response redirect_to_page(std::string_view prefix) {
  // Relative, so that it is right whatever a proxy has put before the prefix.
  std::string location = "./";
  for (const char c : prefix.substr(prefix.rfind('/') + 1)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.';
    location += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return {302, "", {{"Location", location + "/"}}};
}

/// Whether `path`, below the route prefix, is one of the pages of cAdvisor's web UI.
bool is_cadvisors_page(std::string_view path) {
  return std::ranges::any_of(std::array{"/containers", "/docker", "/podman", "/validate"},
                             [&](const char* top) { return path == top || lies_below(path, top); });
}

/// Sends a browser from `path` to the live page with a Refresh header. The status is 200, as in
/// cAdvisor, because health checks request these paths too, and load balancers' health checks don't
/// accept a redirect.
Response refresh_to_page(std::string_view path) {
  std::string page = "./";
  for (auto depth = std::ranges::count(path, '/'); depth > 1; --depth) page += "../";
  return {200, "ok; cgmeter's page is at " + page + "\n", {{"Refresh", "0; url=" + page}}};
}

}  // namespace

void Routes::handle(const ExchangePtr& exchange) {
  std::string_view path = exchange->request().path;
  const bool below_prefix = path.starts_with(settings_.route_prefix + "/");
  if (below_prefix) path.remove_prefix(settings_.route_prefix.size());

  // The probes need no credentials, and answer with or without the prefix.
  if (path == "/healthz") return exchange->respond({200, "ok"});
  if (path == "/readyz")
    return exchange->respond(ready_ ? Response{200, "ok"} : Response{503, "starting\n"});

  const auto route = below_prefix ? protected_routes_.find(path) : protected_routes_.end();
  authorize(exchange, [this, exchange, route, below_prefix, path] {
    if (route != protected_routes_.end()) return route->second(exchange);
    if (is_for_api(exchange->request().path)) return api_(exchange);
    if (below_prefix && is_cadvisors_page(path)) return exchange->respond(refresh_to_page(path));
    if (!settings_.route_prefix.empty() && exchange->request().path == settings_.route_prefix) {
      return exchange->respond(redirect_to_page(settings_.route_prefix));
    }
    exchange->respond({404, fmt::format("not found; the metrics are at {}{}\n",
                                        settings_.route_prefix, settings_.telemetry_path)});
  });
}

bool Routes::is_for_api(std::string_view path) const {
  if (!api_ || !path.starts_with(settings_.route_prefix)) return false;
  path.remove_prefix(settings_.route_prefix.size());
  return (path == "/api" || path.starts_with("/api/")) && !protected_routes_.contains(path);
}

bool Routes::knows_client(const Request& request) const {
  const WebConfig& config = security_.config();
  if (!config.users.empty() ||
      (config.tls && config.tls->demands_certificate() && config.tls->verifies_certificate()))
    return true;
  const bool is_proxied =
      std::ranges::any_of(std::array{"forwarded", "via", "x-forwarded-for", "x-real-ip"},
                          [&](const char* name) { return request.headers.contains(name); });
  return request.peer.is_loopback() && !is_proxied;
}

void Routes::authorize(const ExchangePtr& exchange, std::function<void()> proceed) {
  const Request& request = exchange->request();
  if (!request.certificate_accepted) {
    return exchange->respond({403, "an accepted client certificate is required\n"});
  }
  if (!rate_limiter_.admits(security_.config().rate_limit, Clock::now())) {
    return exchange->respond({429, "too many requests for rate_limit\n"});
  }
  if (security_.config().users.empty()) return proceed();
  basic_auth_.check(
      request.header("authorization"), security_.config().users,
      [exchange, proceed = std::move(proceed)](BasicAuth::Verdict verdict) {
        if (verdict == BasicAuth::Verdict::allowed) return proceed();
        if (verdict == BasicAuth::Verdict::busy) {
          return exchange->respond({429, "too many passwords to check\n", {{"Retry-After", "1"}}});
        }
        exchange->respond(
            {401, "unauthorized\n", {{"WWW-Authenticate", "Basic realm=\"cgmeter\""}}});
      });
}

}  // namespace cgmeter
