#include "daemon/http/routes.h"

#include <fmt/format.h>

#include <cctype>

#include "daemon/http/scrape_format.h"
#include "metrics/encode/protobuf.h"
#include "metrics/encode/text.h"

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

struct LabelCaches {
  LabelCache text;
  LabelCache protobuf;
};

BodySource scrape_body(ScrapeFormat format, const std::shared_ptr<const Reading>& reading,
                       LabelCaches& caches) {
  if (format == ScrapeFormat::protobuf)
    return [writer = ProtobufWriter(reading, caches.protobuf)]() mutable { return writer.next(); };
  const TextDialect dialect =
      format == ScrapeFormat::open_metrics ? TextDialect::open_metrics : TextDialect::prometheus;
  return [writer = TextWriter(reading, caches.text, dialect)]() mutable { return writer.next(); };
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
  authorize(exchange, [this, exchange, route] {
    if (route != protected_routes_.end()) return route->second(exchange);
    if (!settings_.route_prefix.empty() && exchange->request().path == settings_.route_prefix) {
      return exchange->respond(redirect_to_page(settings_.route_prefix));
    }
    exchange->respond({404, fmt::format("not found; the metrics are at {}{}\n",
                                        settings_.route_prefix, settings_.telemetry_path)});
  });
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

Route metrics_route(SharedReadings& readings) {
  const auto caches = std::make_shared<LabelCaches>();
  return [&readings, caches](const ExchangePtr& exchange) {
    const ScrapeFormat format = negotiate_format(exchange->request().header("accept"));
    const auto respond = [exchange, format](BodySource body) {
      Response response =
          streamed(exchange->request(), std::string(content_type_of(format)), std::move(body));
      response.headers["Vary"] += ", Accept";
      exchange->respond(std::move(response));
    };
    if (exchange->request().method == "HEAD") return respond([] { return std::string_view(); });
    exchange->when_slot_free([&readings, caches, exchange, format, respond] {
      readings.ask(
          [caches, exchange, format, respond](const std::shared_ptr<const Reading>& reading) {
            if (!reading) return exchange->respond(failure_response());
            respond(scrape_body(format, reading, *caches));
          });
    });
  };
}

}  // namespace cgmeter
