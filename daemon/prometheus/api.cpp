#include "daemon/prometheus/api.h"

#include <fmt/core.h>

#include <algorithm>

namespace cgmeter {
namespace {

using AnswerJson = nlohmann::ordered_json;

double seconds_since_1970(WallTime time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

/// Throws Failure if the response is partial. When a store did not answer, Prometheus, Thanos and
/// Mimir add a warning, and VictoriaMetrics sets isPartial. Warnings that start with "PromQL " are
/// ignored: they are Prometheus 2's annotations on the query itself.
void reject_partial_response(const AnswerJson& answer, const std::string& url) {
  std::string warning = answer.value("isPartial", false) ? "a storage node did not answer" : "";
  for (const AnswerJson& each : answer.value("warnings", AnswerJson::array())) {
    if (!each.get<std::string>().starts_with("PromQL ")) warning = each;
  }
  if (!warning.empty())
    throw Failure({0, fmt::format("{}: the answer is partial: {}", url, warning)});
}

RecordedSeries series_in(const AnswerJson& row, const TimeGrid& grid) {
  RecordedSeries series{{}, GridValues(grid.steps + 1, NAN)};
  for (const auto& [name, value] : row.at("metric").items()) series.labels.emplace(name, value);
  const double step = std::chrono::duration<double>(grid.step).count();
  for (const AnswerJson& sample : row.at("values")) {
    // Round up to a grid point, because a query frontend may have aligned the query's start down to
    // a multiple of the step.
    const double point =
        std::ceil((sample.at(0).get<double>() - seconds_since_1970(grid.start()) - 0.002) / step);
    const double value = std::strtod(sample.at(1).get_ref<const std::string&>().c_str(), nullptr);
    if (point >= 0 && point <= static_cast<double>(grid.steps) && std::isfinite(value))
      series.values[static_cast<size_t>(point)] = value;
  }
  return series;
}

QueryResult run_query(const RemoteServer& server, const std::string& query, const TimeGrid& grid) {
  const AnswerJson answer =
      server.ask(RemoteServer::Method::post, "/api/v1/query_range",
                 {{"query", query},
                  {"start", fmt::format("{:.3f}", seconds_since_1970(grid.start()))},
                  {"end", fmt::format("{:.3f}", seconds_since_1970(grid.end))},
                  {"step", fmt::format("{}ms", grid.step.count())},
                  {"partial_response", "false"},   // Thanos
                  {"deny_partial_response", "1"},  // VictoriaMetrics, as are the next two
                  {"nocache", "1"},                // or it aligns start and end
                  {"latency_offset", "1ms"}});     // or it hides the last 30 s
  try {
    reject_partial_response(answer, server.url());
    QueryResult result;
    for (const AnswerJson& row : answer.at("data").at("result"))
      result.push_back(series_in(row, grid));
    return result;
  } catch (const AnswerJson::exception&) {
    throw Failure({0, server.url() + ": the answer is not that of a Prometheus"});
  }
}

}  // namespace

const std::string& RecordedSeries::label(std::string_view name) const {
  static const std::string kAbsent;
  const auto found = labels.find(name);
  return found != labels.end() ? found->second : kAbsent;
}

std::future<QueryResult> query_range(const RemoteServer& server, std::string query,
                                     const TimeGrid& grid) {
  return std::async(std::launch::async, run_query, std::cref(server), std::move(query), grid);
}

}  // namespace cgmeter
