#include "daemon/http/scrape/scrape_format.h"

#include "metrics/histogram.h"
#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a scrape gets the format that it prefers, and text if it asks for nothing known") {
  const std::string protobuf =
      "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited";
  for (const auto& [accept, format] : std::vector<std::pair<std::string, ScrapeFormat>>{
           {"", ScrapeFormat::text},
           {"*/*", ScrapeFormat::text},
           {"text/html,application/xml;q=0.9,*/*;q=0.8", ScrapeFormat::text},
           {"application/json", ScrapeFormat::text},
           {"text/plain;version=0.0.4;q=1,*/*;q=0.1", ScrapeFormat::text},
           {"application/openmetrics-text;version=2.0.0", ScrapeFormat::text},
           {"application/openmetrics-text;q=0", ScrapeFormat::text},
           {"application/vnd.google.protobuf;encoding=text", ScrapeFormat::text},
           {"text/plain;q=0.3, Application/OpenMetrics-Text; version=1.0.0; q=0.5",
            ScrapeFormat::open_metrics},
           {protobuf + ",application/openmetrics-text;version=1.0.0;q=0.8", ScrapeFormat::protobuf},
           {protobuf + ";q=0.2,text/plain;q=0.7", ScrapeFormat::text}}) {
    CAPTURE(accept);
    CHECK(negotiate_format(accept) == format);
  }
}

TEST_CASE("the bins of durations ascend, and each lies in its native bucket") {
  uint64_t shortest = 0;
  for (const DurationBin& bin : duration_bins().first(duration_bins().size() - 1)) {
    CHECK(bin.longest_ns > std::exchange(shortest, bin.longest_ns));
    const double seconds = static_cast<double>(bin.longest_ns) / 1e9;
    CHECK(std::ceil(std::log2(seconds) * (1 << kNativeSchema)) == bin.native_bucket);
    if (!bin.classic_bound.empty())
      CHECK(std::stod(std::string(bin.classic_bound)) == Approx(seconds));
  }
}

}  // namespace cgmeter
