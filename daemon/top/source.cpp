#include "daemon/top/source.h"

#include "daemon/page/live_view.h"

namespace cgmeter {
namespace {

/// Wraps `ask` so that each call receives the `milliseconds` member of the previous call's result.
std::function<VerdictJson()> with_previous_time(
    std::function<VerdictJson(std::optional<uint64_t>)> ask) {
  return [ask = std::move(ask), since = std::optional<uint64_t>()]() mutable {
    VerdictJson live = ask(since);
    since = live.at("milliseconds").get<uint64_t>();
    return live;
  };
}

}  // namespace

TopSource source_of_monitor(Monitor& monitor, const Settings& settings) {
  return {with_previous_time([&monitor,
                              view = LiveView(settings)](std::optional<uint64_t> since) mutable {
            const BodySource body = view.next(*monitor.read({Reading::Purpose::analysis}), since);
            std::string json;
            for (std::string_view piece = body(); !piece.empty(); piece = body()) json += piece;
            return VerdictJson::parse(json);
          }),
          [&monitor](const std::set<std::string>& ids) {
            return VerdictJson::parse(processes_json(monitor.processes_of(ids)));
          }};
}

TopSource source_of_daemon(const RemoteServer& daemon) {
  return {with_previous_time([&daemon](std::optional<uint64_t> since) {
            return daemon.ask(RemoteServer::Method::get, kLivePath,
                              {{"since", since ? std::to_string(*since) : ""}});
          }),
          [&daemon](const std::set<std::string>& ids) {
            UrlParameters parameters;
            for (const std::string& id : ids) parameters.emplace_back("id", id);
            return daemon.ask(RemoteServer::Method::get, kProcessesPath, parameters);
          }};
}

}  // namespace cgmeter
