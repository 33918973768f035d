#include "daemon/page/page.h"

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

}  // namespace

Page::Page(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings,
           const Settings& settings, MaySeeProcesses may_see_processes)
    : readings_(readings),
      live_(settings),
      may_see_processes_(std::move(may_see_processes)),
      processes_(
          monitor, http_loop,
          [](Monitor& asked, const std::set<std::string>& ids) {
            return std::make_shared<const std::string>(processes_json(asked.processes_of(ids)));
          }),
      status_(monitor, http_loop, [](const Monitor& asked, std::monostate) {
        return std::make_shared<const std::string>(status_json(asked.diagnose()));
      }) {}

std::map<std::string, Route> Page::routes() {
  std::map<std::string, Route> routes{
      {kLivePath, [this](const ExchangePtr& exchange) { serve_live(exchange); }},
      {kProcessesPath, [this](const ExchangePtr& exchange) { serve_processes(exchange); }},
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
  readings_.answer(
      exchange, Lane::main,
      [this, exchange](const ReadingPtr& reading) {
        respond_for_page(
            exchange, "live.json",
            live_.next(*reading, parse_unsigned(exchange->request().parameter("since"))));
      },
      {Reading::Purpose::analysis});
}

void Page::serve_processes(const ExchangePtr& exchange) {
  if (!may_see_processes_(exchange->request())) {
    return exchange->respond(
        refusal(409,
                "it shows processes only to clients on its host or with credentials, and only if "
                "its filters admit container_processes"));
  }
  std::set<std::string> ids;
  for (const auto& [name, value] : exchange->request().query) {
    if (name == "id") ids.insert(value);
  }
  processes_.answer(
      exchange, Lane::api,
      [exchange](const std::shared_ptr<const std::string>& json) {
        respond_for_page(exchange, "processes.json", whole_body(*json));
      },
      ids);
}

void Page::serve_status(const ExchangePtr& exchange) {
  status_.answer(exchange, Lane::main, [exchange](const std::shared_ptr<const std::string>& json) {
    respond_for_page(exchange, "status.json", whole_body(*json));
  });
}

}  // namespace cgmeter
