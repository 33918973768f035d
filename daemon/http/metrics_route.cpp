#include "daemon/http/metrics_route.h"

#include "metrics/encode/text.h"

namespace cgmeter {

Route metrics_route(SharedReadings& readings) {
  return [&readings](const ExchangePtr& exchange) {
    // Every Prometheus accepts this format, and goes by the response's type whatever it preferred.
    const auto respond = [exchange](BodySource body) {
      exchange->respond(streamed(exchange->request(), "text/plain; version=0.0.4; charset=utf-8",
                                 std::move(body)));
    };
    if (exchange->request().method == "HEAD") return respond([] { return std::string_view(); });
    exchange->when_room([&readings, exchange, respond] {
      readings.ask([exchange, respond](const std::shared_ptr<const TimedReading>& taken) {
        if (!taken) return exchange->respond(failure_response());
        respond([writer = TextWriter(taken->reading)]() mutable { return writer.next(); });
      });
    });
  };
}

}  // namespace cgmeter
