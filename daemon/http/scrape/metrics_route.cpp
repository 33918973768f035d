#include "daemon/http/scrape/metrics_route.h"

#include <algorithm>

#include "base/text.h"
#include "config/options.h"
#include "daemon/http/bodies.h"
#include "daemon/http/scrape/scrape_format.h"
#include "daemon/http/scrape/scrapers.h"
#include "metrics/encode/protobuf.h"
#include "metrics/encode/text.h"

namespace cgmeter {
namespace {

/// What the route keeps between scrapes.
struct ScrapeState {
  LabelCache text_labels;
  LabelCache protobuf_labels;
  Scrapers scrapers;
};

BodySource scrape_body(const Request& request, ScrapeFormat format, const ReadingPtr& reading,
                       ScrapeState& state) {
  Exposition exposition(reading, state.scrapers.note_scrape(request, reading->monotonic_time()));
  if (format == ScrapeFormat::protobuf) {
    return [writer = ProtobufWriter(std::move(exposition), state.protobuf_labels)]() mutable {
      return writer.next();
    };
  }
  const TextDialect dialect =
      format == ScrapeFormat::open_metrics ? TextDialect::open_metrics : TextDialect::prometheus;
  return [writer = TextWriter(std::move(exposition), state.text_labels, dialect)]() mutable {
    return writer.next();
  };
}

/// Throws BadInput for a name that no collector has.
CollectorSet named_collectors(const Request& request, const std::string& parameter) {
  std::vector<std::string> known;
  known.reserve(kCollectorNames.size());
  for (const CollectorName& collector : kCollectorNames) known.emplace_back(collector.name);
  CollectorSet names;
  for (const auto& [key, name] : request.query) {
    if (key != parameter) continue;
    if (std::ranges::count(known, name) == 0) {
      throw BadInput(fmt::format("{}: no collector is called '{:.64}'", parameter, printable(name)),
                     "there are " + join(known, ", "));
    }
    names.insert(name);
  }
  return names;
}

/// The collectors that this scrape doesn't run, by collect[], exclude[] or the settings. Throws
/// BadInput.
CollectorSet collectors_left_out(const Request& request, const Settings& settings) {
  const CollectorSet wanted = named_collectors(request, "collect[]");
  const CollectorSet unwanted = named_collectors(request, "exclude[]");
  if (!wanted.empty() && !unwanted.empty())
    throw BadInput("collect[] and exclude[] can't be combined");
  for (const std::string& name : wanted) {
    if (!settings.exports(name))
      throw BadInput("collect[]: '" + name + "' is off", "start cgmeter with --collector." + name);
  }
  CollectorSet left_out = settings.collectors;
  std::erase_if(left_out, [&](const std::string& name) {
    return settings.exports(name) &&
           (wanted.empty() ? !unwanted.contains(name) : wanted.contains(name));
  });
  return left_out;
}

}  // namespace

Route metrics_route(SharedReadings& readings, const Settings& settings) {
  const auto state = std::make_shared<ScrapeState>();
  return [&readings, &settings, state](const ExchangePtr& exchange) {
    CollectorSet without;
    try {
      without = collectors_left_out(exchange->request(), settings);
    } catch (const BadInput& bad) {
      return exchange->respond(refusal(400, bad.what()));
    }
    const ScrapeFormat format = negotiate_format(exchange->request().header("accept"));
    const auto respond = [exchange, format](BodySource body) {
      Response response =
          streamed(exchange->request(), std::string(content_type_of(format)), std::move(body));
      response.headers["Vary"] += ", Accept";
      exchange->respond(std::move(response));
    };
    if (exchange->request().method == "HEAD") return respond(whole_body(""));
    readings.answer(exchange, Lane::main,
                    [state, exchange, format, respond](const ReadingPtr& reading) {
                      respond(scrape_body(exchange->request(), format, reading, *state));
                    },
                    {Reading::Purpose::scrape, without});
  };
}

}  // namespace cgmeter
