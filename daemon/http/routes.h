#pragma once

#include <atomic>
#include <map>

#include "config/settings.h"
#include "daemon/http/exchange.h"
#include "daemon/http/security/basic_auth.h"
#include "daemon/http/security/security.h"
#include "daemon/http/server/rate_limiter.h"

namespace cgmeter {

/// Authorizes requests and dispatches them by path. Use it on the HTTP thread only.
class Routes {
 public:
  Routes(WebSettings settings, EventLoop& http_loop, const WebSecurity& security)
      : settings_(std::move(settings)), security_(security), basic_auth_(http_loop) {}

  /// Serves `path`, below the route prefix, to authorized clients. Replaces any earlier route.
  void add(const std::string& path, Route route) { protected_routes_[path] = std::move(route); }

  /// Like add(), for /api and every path below it that has no route of its own.
  void add_api(Route route) { api_ = std::move(route); }

  void handle(const ExchangePtr& exchange);
  /// Whether a request for `path`, which includes the route prefix, goes to the API.
  bool is_for_api(std::string_view path) const;

  /// For a request that has been authorized: whether the client has authenticated with a password
  /// or a certificate, or else connects from a loopback address and sends no proxy headers.
  bool knows_client(const Request& request) const;

  /// Makes /readyz answer 200. Call once the cgroups are being counted. Thread-safe.
  void set_ready() { ready_ = true; }

 private:
  void authorize(const ExchangePtr& exchange, std::function<void()> proceed);

  WebSettings settings_;
  const WebSecurity& security_;
  BasicAuth basic_auth_;
  RateLimiter rate_limiter_;

  std::map<std::string, Route, std::less<>> protected_routes_;  // by the path below the prefix
  Route api_;
  std::atomic<bool> ready_ = false;
};

}  // namespace cgmeter
