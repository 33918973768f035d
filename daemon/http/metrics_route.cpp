#include "daemon/http/metrics_route.h"

#include "metrics/encode/text.h"

namespace cgmeter {

Route metrics_route(SharedReadings& readings) {
  const auto cache = std::make_shared<LabelTextCache>();
  return [&readings, cache](const ExchangePtr& exchange) {
    // Every Prometheus accepts this format, and goes by the response's type whatever it preferred.
    const auto respond = [exchange](BodySource body) {
      exchange->respond(streamed(exchange->request(), "text/plain; version=0.0.4; charset=utf-8",
                                 std::move(body)));
    };
    if (exchange->request().method == "HEAD") return respond([] { return std::string_view(); });
    exchange->when_slot_free([&readings, cache, exchange, respond] {
      readings.ask([cache, exchange, respond](const std::shared_ptr<const Reading>& reading) {
        if (!reading) return exchange->respond(failure_response());
        respond([writer = TextWriter(reading, *cache)]() mutable { return writer.next(); });
      });
    });
  };
}

}  // namespace cgmeter
