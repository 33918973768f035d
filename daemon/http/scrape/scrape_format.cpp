#include "daemon/http/scrape/scrape_format.h"

#include <array>
#include <optional>

#include "daemon/http/preferences.h"

namespace cgmeter {
namespace {

std::optional<ScrapeFormat> format_of(const Preference& preference) {
  const std::string& type = preference.name;
  const std::string_view version = preference.parameter("version");
  if (type == "application/vnd.google.protobuf" &&
      preference.parameter("proto") == "io.prometheus.client.metricfamily" &&
      preference.parameter("encoding") == "delimited") {
    return ScrapeFormat::protobuf;
  }
  if (type == "application/openmetrics-text" &&
      (version.empty() || version == "1.0.0" || version == "0.0.1")) {
    return ScrapeFormat::open_metrics;
  }
  if (type == "text/plain" || type == "text/*" || type == "*/*") return ScrapeFormat::text;
  return std::nullopt;
}

}  // namespace

ScrapeFormat negotiate_format(std::string_view accept) {
  ScrapeFormat best = ScrapeFormat::text;
  double best_weight = 0;
  for (const Preference& preference : parse_preferences(accept)) {
    const auto format = format_of(preference);
    if (!format || !(preference.weight > best_weight)) continue;
    best = *format;
    best_weight = preference.weight;
  }
  return best;
}

std::string_view content_type_of(ScrapeFormat format) {
  constexpr std::array<std::string_view, 3> kTypes{
      "text/plain; version=0.0.4; charset=utf-8",
      "application/openmetrics-text; version=1.0.0; charset=utf-8",
      "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; "
      "encoding=delimited"};
  return kTypes.at(static_cast<size_t>(format));
}

}  // namespace cgmeter
