#include "daemon/page/page.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "base/embedded.h"
#include "base/text.h"
#include "daemon/http/bodies.h"

namespace cgmeter {

std::span<const EmbeddedFile> page_files();

namespace {

/// Forbids other origins, inline scripts and styles, and turning a string into markup.
constexpr const char* kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

/// Verdicts cover `window`, however many browsers are polling. A reading older than max_age says
/// little about the current state.
constexpr History::Limits kPageHistoryLimits{.window = std::chrono::seconds(5),
                                             .max_age = std::chrono::seconds(60),
                                             .max_readings = 10,
                                             .max_bytes = size_t{2} << 20};

std::vector<const Family*> page_families() {
  std::vector<const Family*> families = verdict_families();
  for (const Family* family : rate_families()) {
    if (std::ranges::count(families, family) == 0) families.push_back(family);
  }
  return families;
}

/// `since` is the `milliseconds` of the viewer's previous response.
std::optional<Clock::time_point> previous_poll(const Request& request) {
  const auto since = parse_unsigned(request.parameter("since"));
  const auto now = std::chrono::ceil<std::chrono::milliseconds>(Clock::now().time_since_epoch());
  if (!since || std::cmp_greater(*since, now.count())) return std::nullopt;
  return Clock::time_point(std::chrono::milliseconds(*since));
}

std::string page_content_type(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/json";
}

/// The extension of `name` sets the Content-Type.
void respond_for_page(const ExchangePtr& exchange, std::string_view name, BodySource body) {
  Response response = streamed(exchange->request(), page_content_type(name), std::move(body));
  response.headers["Content-Security-Policy"] = kPagePolicy;
  response.headers["Referrer-Policy"] = "no-referrer";
  exchange->respond(std::move(response));
}

/// The findings of `cgmeter check`, as JSON. assets/wire.js has the format.
std::string status_json(const std::vector<Finding>& findings) {
  constexpr std::array kLevelNames{"ok", "note", "warning", "failure"};  // as Finding::Level
  nlohmann::json list = nlohmann::json::array();
  for (const Finding& finding : findings) {
    if (finding.topic == kLabelsTopic) continue;
    list.push_back({{"level", kLevelNames.at(finding.level)},
                    {"topic", printable(finding.topic)},
                    {"text", printable(finding.text)},
                    {"fix", printable(finding.remedy)}});
  }
  return list.dump();
}

PageSource page_source(const CollectorSet& collectors) {
  utsname names{};
  ::uname(&names);
  return {static_cast<const char*>(names.nodename),
          fmt::format("{}-{}", ::getpid(), Clock::now().time_since_epoch().count()),
          {collectors.begin(), collectors.end()}};
}

}  // namespace

Page::Page(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings,
           const Settings& settings)
    : readings_(readings),
      source_(page_source(settings.collectors)),
      max_culprits_(settings.sched.neighbors),
      history_(page_families(), kPageHistoryLimits),
      status_(monitor, http_loop, [](const Monitor& asked, std::monostate) {
        return std::make_shared<const std::string>(status_json(asked.diagnose()));
      }) {}

std::map<std::string, Route> Page::routes() {
  std::map<std::string, Route> routes{
      {"/page/live.json", [this](const ExchangePtr& exchange) { serve_live(exchange); }},
      {"/page/status.json", [this](const ExchangePtr& exchange) { serve_status(exchange); }}};
  for (const EmbeddedFile& file : page_files()) {
    const std::string path = file.name == "index.html" ? "/" : fmt::format("/page/{}", file.name);
    // Even a small file takes a response slot, as each response has its own compressor.
    routes[path] = [file](const ExchangePtr& exchange) {
      exchange->when_slot_free(Lane::main, [file, exchange] {
        respond_for_page(exchange, file.name, whole_body(std::string(file.bytes)));
      });
    };
  }
  return routes;
}

void Page::serve_live(const ExchangePtr& exchange) {
  if (exchange->request().method == "HEAD") {
    return respond_for_page(exchange, "live.json", whole_body(""));
  }
  readings_.answer(exchange, Lane::main,
                   [this, exchange](const ReadingPtr& reading) {
                     respond_for_page(exchange, "live.json",
                                      live_view(*reading, previous_poll(exchange->request())));
                   },
                   {Reading::Purpose::analysis});
}

// Rates cover the time since the viewer's previous poll. The first poll has no rates.
BodySource Page::live_view(const Reading& reading, std::optional<Clock::time_point> previous) {
  history_.expire(reading.monotonic_time());
  BodySource live =
      live_body(previous ? history_.since(*previous, reading) : Interval(nullptr, reading),
                judge(history_.up_to(reading), max_culprits_), source_);
  history_.add(reading);
  return live;
}

void Page::serve_status(const ExchangePtr& exchange) {
  status_.answer(exchange, Lane::main, [exchange](const std::shared_ptr<const std::string>& json) {
    respond_for_page(exchange, "status.json", whole_body(*json));
  });
}

}  // namespace cgmeter
