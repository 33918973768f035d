// The parts of `why --prometheus` that need no server.
#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdlib>

#include "config/times.h"
#include "daemon/prometheus/promql.h"
#include "daemon/prometheus/recording.h"
#include "daemon/prometheus/totals.h"
#include "daemon/workload_names.h"
#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

/// Central European time, which needs no zone file.
class InBerlin {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): one thread
  InBerlin() {
    if (const char* zone = std::getenv("TZ")) before_ = zone;
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  }
  InBerlin(const InBerlin&) = delete;
  InBerlin& operator=(const InBerlin&) = delete;
  ~InBerlin() {
    before_ ? ::setenv("TZ", before_->c_str(), 1) : ::unsetenv("TZ");
    ::tzset();
  }
  // NOLINTEND(concurrency-mt-unsafe)

 private:
  std::optional<std::string> before_;
};

/// A Wednesday: 2026-12-30T09:00:00+01:00.
const WallTime kMorning = std::chrono::system_clock::from_time_t(1'798'617'600);

std::string totals_of(const std::vector<CounterSource>& sources) {
  return fmt::format("{}", fmt::join(merged_total(sources), " "));
}

}  // namespace

TEST_CASE("times are taken as people type them") {
  const InBerlin zone;
  const auto [typed, meant] = GENERATE(table<std::string, std::string>({
      {"03:12", "2026-12-30T03:12:00+01:00"},
      {" 3:12:45 ", "2026-12-30T03:12:45+01:00"},
      {"23:50", "2026-12-29T23:50:00+01:00"},
      {"12am", "2026-12-30T00:00:00+01:00"},
      {"2:30 PM", "2026-12-29T14:30:00+01:00"},
      {"03:12 UTC", "2026-12-30T04:12:00+01:00"},
      {"yesterday 14:00", "2026-12-29T14:00:00+01:00"},
      {"Yesterday at 3am", "2026-12-29T03:00:00+01:00"},
      {"03:12 yesterday", "2026-12-29T03:12:00+01:00"},
      {"sat 10:00", "2026-12-26T10:00:00+01:00"},
      {"wednesday 10:00", "2026-12-23T10:00:00+01:00"},
      {"2h ago", "2026-12-30T07:00:00+01:00"},
      {"1h30m ago", "2026-12-30T07:30:00+01:00"},
      {"an hour ago", "2026-12-30T08:00:00+01:00"},
      {"2 days 5 minutes ago", "2026-12-28T08:55:00+01:00"},
      {"now-90s", "2026-12-30T08:58:30+01:00"},
      {"now", "2026-12-30T09:00:00+01:00"},
      {"2026-07-01 12:00", "2026-07-01T12:00:00+02:00"},
      {"2026-12-29T23:30:00.25Z", "2026-12-30T00:30:00+01:00"},
      {"2026-12-29T12:00:00-05:30", "2026-12-29T18:30:00+01:00"},
      {"2026-10-25 02:30 +0100", "2026-10-25T02:30:00+01:00"},
      {"1798614000", "2026-12-30T08:00:00+01:00"},
      {"1798614000123", "2026-12-30T08:00:00+01:00"},
  }));
  CHECK(format_rfc3339(parse_past_time(typed, kMorning)) == meant);
}

TEST_CASE("a time that is unclear is refused with the cause") {
  const InBerlin zone;
  const auto [typed, cause] = GENERATE(table<std::string, std::string>({
      {"", "is not a time"},
      {"3", "is not a time"},
      {"25:00", "is not a time"},
      {"13pm", "is not a time"},
      {"2h", "is not a time"},
      {"yesterday", "is not a time"},
      {"12/29 14:00", "is not a time"},
      {"2026-02-30 10:00", "is not a time"},
      {"99999999999999999999 weeks ago", "is not a time"},
      {"today 14:00", "in the future"},
      {"2026-03-29 02:30", "the clocks skipped"},
      {"2026-10-25 02:30", "add +0200 for the first time or +0100 for the second"},
  }));
  CHECK_THROWS_WITH(parse_past_time(typed, kMorning), Catch::Contains(cause));
}

TEST_CASE("a start is a length before the end, or a time") {
  CHECK(kMorning - parse_start("12h", kMorning) == std::chrono::hours(12));
  CHECK(kMorning - parse_start("2d", kMorning) == std::chrono::hours(48));
  CHECK(kMorning - parse_start("1798614000", kMorning) == std::chrono::hours(1));
}

TEST_CASE("several sources of a counter make one total") {
  constexpr double kNo = NAN;
  SECTION("a reset loses nothing that was scraped") {
    CHECK(totals_of({{{100, 110, 3, 13}}}) == "100 110 113 123");
  }
  SECTION("sources that are scraped in turn count once") {
    CHECK(totals_of({{{0, 20, 20, 40, 40}}, {{0, 10, 30, 30, 40}}}) == "0 20 30 40 40");
  }
  SECTION("a source that begins later adds nothing of its past") {
    CHECK(totals_of({{{5, 6, 7, kNo}}, {{kNo, kNo, 900, 901}}}) == "5 6 7 8");
  }
  SECTION("a gap in one source is no loss, and its end no gain") {
    CHECK(totals_of({{{0, kNo, kNo, 30}}, {{0, 10, 20, 30}}}) == "0 10 20 30");
  }
  SECTION("the time before a series is unknown, unless the series has a base") {
    CHECK(totals_of({{{kNo, 7, 9}}}) == "nan 7 9");
    CHECK(totals_of({{{kNo, 7, 9}, {kNo, 0, kNo}}}) == "0 7 9");
  }
  SECTION("a culprit that is named again counts from its new first value") {
    CHECK(totals_of({{{4, kNo, 50, 51}, {4, kNo, 48, 48}}}) == "4 4 6 7");
  }
}

TEST_CASE("a container is not taken for a sandbox where the label of containers is dropped") {
  const auto path_of = [](char digit) {
    return "/kubepods/pod0b5e7a1c-8d21-4c57-9f3e-6a2d4b8c1e90/" + std::string(64, digit);
  };
  const auto series_of = [&](const char* node, char digit, const char* container) {
    return RecordedSeries{{{"node", node},
                           {"id", path_of(digit)},
                           {"namespace", "shop"},
                           {"pod", "cart-0"},
                           {"container", container}}};
  };
  Recording recording({});
  recording.add_workloads({series_of("labelled", 'a', ""), series_of("labelled", 'b', "app"),
                           series_of("unlabelled", 'c', "")});
  const auto identity_of = [&](const char* node, char digit) {
    return *recording.nodes().at(node).cgroups.at(path_of(digit)).identity;
  };
  CHECK(identity_of("labelled", 'a').is_sandbox);
  CHECK(identity_of("labelled", 'b').workload == "shop/cart-0/app");
  CHECK_FALSE(identity_of("unlabelled", 'c').is_sandbox);
  CHECK(identity_of("unlabelled", 'c').workload == "shop/cart-0/cccccccccccc");
}

TEST_CASE("a pattern of paths is short, and admits no other known path") {
  std::set<std::string> known{"/a.b", "/aXb", "/süd", "/sün", "/q\"(|)\\", "/q"};
  std::set<std::string> wanted{"/a.b", "/süd", "/q\"(|)\\"};
  for (size_t i = 0; i < 5000; ++i) {
    const std::string id =
        fmt::format("/system.slice/docker-{:016x}{:048}.scope", i * 0x9E3779B97F4A7C15, 0);
    known.insert(id);
    if (i % 10 == 0) wanted.insert(id);
  }
  const std::string pattern = pattern_of_ids({"/system.slice"}, wanted, known);
  CHECK(pattern.size() < 5000);
  const RE2 compiled(pattern);
  CHECK(RE2::FullMatch("/system.slice", compiled));
  std::set<std::string> admitted;
  std::ranges::copy_if(known, std::inserter(admitted, admitted.end()),
                       [&](const std::string& id) { return RE2::FullMatch(id, compiled); });
  CHECK(admitted == wanted);
  CHECK(label_matcher("a", "=", "x\"} or up{b=\"\\\n") == R"(a="x\"} or up{b=\"\\\n")");
}

TEST_CASE("a pod is found by the name of its owner and of its namespace") {
  const auto [pod, owner] = GENERATE(table<std::string, std::string>({
      {"check-out-7d9f6b5c48-x2kqp", "check-out"},
      {"orders-db-12", "orders-db"},
      {"node-agent-m9wzt", "node-agent"},
      {"backup-29977200-4kq7z", "backup"},
  }));
  const Identity workload{.id = "/x", .container = "app", .pod = pod, .pod_namespace = "shop"};
  for (const std::string& name :
       {owner, "shop/" + owner, "shop/" + owner + "/app", std::string("shop")})
    CHECK(names_workload(name, workload, ""));
  for (const std::string& name : {owner.substr(0, 5), "data/" + owner, owner + "-api"})
    CHECK_FALSE(names_workload(name, workload, ""));
}

}  // namespace cgmeter::test
