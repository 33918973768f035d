#include "collectors/perf/totals/scaling.h"

#include <map>
#include <random>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace cgmeter {
namespace {

constexpr uint64_t kMs = 1'000'000;

/// The totals after each of an event's cumulative readings.
std::vector<uint64_t> totals_for(const std::vector<Count>& readings) {
  Scaler scaler;
  Count last;
  Count total;
  std::vector<uint64_t> totals;
  for (const Count& reading : readings) {
    const Count interval = difference(reading, last);
    last += interval;
    total += scaler.scale(interval);
    totals.push_back(total.value);
  }
  return totals;
}

struct Trace {
  std::vector<Count> readings;
  std::vector<uint64_t> truth;
};

std::map<std::string, Trace> read_traces(const std::string& name) {
  const std::string csv = read_file(test::fixture("readings/" + name + ".csv")).or_throw();
  std::string_view text = csv;
  take_line(text);
  std::map<std::string, Trace> traces;
  while (!text.empty()) {
    const std::vector<std::string> row = split_list(take_line(text));
    traces[row[0]].readings.push_back(
        {std::stoull(row[2]), std::stoull(row[3]), std::stoull(row[4])});
    traces[row[0]].truth.push_back(std::stoull(row[5]));
  }
  return traces;
}

}  // namespace

TEST_CASE("scaling follows the rules") {
  struct Row {
    const char* rule;
    std::vector<Count> readings;
    std::vector<uint64_t> totals;
  };
  constexpr uint64_t kOdd = (uint64_t{1} << 60) + 1;
  const std::vector<Row> rows{
      {"never run, then run", {{0, 5 * kMs, 0}, {100, 10 * kMs, 5 * kMs}}, {0, 200}},
      {"idle", {{0, 0, 0}, {0, 0, 0}}, {0, 0}},
      {"a quarter of the time", {{100, 100, 25}}, {400}},
      {"three quarters of the time", {{100, 100, 75}}, {133}},
      {"a lifetime ratio would fall here", {{1000, 2, 1}, {1010, 4, 3}}, {2000, 2010}},
      {"exact above 2^53", {{kOdd, 7, 7}, {2 * kOdd, 9, 9}}, {kOdd, 2 * kOdd}},
      {"stopped: no growth", {{50, 10, 10}, {50, 20, 10}, {50, 30, 10}}, {50, 50, 50}},
      {"100 ms carries", {{0, 100 * kMs, 0}, {100, 200 * kMs, 100 * kMs}}, {0, 200}},
      {"it carries once",
       {{0, 50 * kMs, 0}, {100, 150 * kMs, 100 * kMs}, {200, 250 * kMs, 200 * kMs}},
       {0, 150, 250}},
      {"a longer gap is not billed", {{0, 101 * kMs, 0}, {100, 201 * kMs, 100 * kMs}}, {0, 100}},
      {"nor is one that came in pieces",
       {{0, 60 * kMs, 0}, {0, 120 * kMs, 0}, {0, 180 * kMs, 0}, {100, 280 * kMs, 100 * kMs}},
       {0, 0, 0, 100}},
      {"at most 100 times", {{7, 1000 * kMs, 1}}, {700}},
      {"running above enabled", {{10, 5, 6}}, {10}},
      {"a reading that goes back", {{100, 10, 10}, {40, 5, 5}, {110, 11, 11}}, {100, 100, 110}},
      {"no wrapping", {{UINT64_MAX, 100, 1}, {UINT64_MAX, 200, 2}}, {UINT64_MAX, UINT64_MAX}},
  };
  for (const Row& row : rows) {
    INFO(row.rule);
    CHECK(totals_for(row.readings) == row.totals);
  }
}

TEST_CASE("the measured share is 0 for an event that never ran") {
  CHECK(measured_share({0, 10, 0}) == 0);
  CHECK(measured_share({0, 0, 0}) == 0);
  CHECK(measured_share({5, 100, 25}) == 0.25);
  CHECK(measured_share({5, 100, 101}) == 1);
}

TEST_CASE("any interval adds between its count and 100 times that") {
  const auto seed = GENERATE(range(1U, 21U));
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  const auto any_size = [&] { return random() % 4 == 0 ? 0 : random() >> (random() % 64); };
  Scaler scaler;
  Count total;
  bool holds = true;
  for (int i = 0; i < 2000; ++i) {
    const Count interval{any_size(), any_size(), any_size()};
    const Count scaled = scaler.scale(interval);
    const uint64_t before = total.value;
    total += scaled;
    holds &= total.value >= before && scaled.running <= scaled.enabled;
    const bool exact = interval.enabled == 0;  // with no time running either
    holds &= interval.running == 0
                 ? scaled.value == (exact ? interval.value : 0)
                 : scaled.value >= interval.value && scaled.value / 100 <= interval.value;
    holds &= measured_share(interval) >= 0 && measured_share(interval) <= 1;
  }
  CHECK(holds);
}

TEST_CASE("a steady rate is recovered under any rotation and pace of reading") {
  const auto seed = GENERATE(range(1U, 21U));
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  const uint64_t groups = 1 + random() % 20;  // each runs for 4 ms in turn
  const uint64_t per_ms = 1000 + random() % 1'000'000;
  std::vector<Count> readings;
  Count now;
  for (uint64_t ms = 0; ms < 4 * groups * 100; ++ms) {
    const bool runs = ms / 4 % groups == groups - 1;
    now += {runs ? per_ms : 0, kMs, runs ? kMs : 0};
    if (random() % 50 == 0) readings.push_back(now);
  }
  readings.push_back(now);
  const auto truth = static_cast<double>(4 * groups * 100 * per_ms);
  CHECK(static_cast<double>(totals_for(readings).back()) == Approx(truth).epsilon(1e-4));
}

TEST_CASE("recorded traces end within 3% of the truth, and never fall") {
  const std::string name =
      GENERATE("steady", "user-then-kernel", "alternating-slow-reads", "alternating-fast-reads");
  const auto traces = read_traces(name);
  REQUIRE(traces.size() == 3);
  for (const auto& [event, trace] : traces) {
    CAPTURE(name, event);
    const std::vector<uint64_t> totals = totals_for(trace.readings);
    CHECK(std::is_sorted(totals.begin(), totals.end()));
    CHECK(static_cast<double>(totals.back()) ==
          Approx(static_cast<double>(trace.truth.back())).epsilon(0.03));
  }
}

TEST_CASE("starved traces count only what was seen, with no spike") {
  const std::string name = GENERATE("starved-steady", "starved-user-then-kernel");
  const auto traces = read_traces(name);
  REQUIRE(traces.size() == 3);
  for (const auto& [event, trace] : traces) {
    CAPTURE(name, event);
    const std::vector<uint64_t> totals = totals_for(trace.readings);
    CHECK(totals.front() == 0);
    uint64_t seen = 0;
    uint64_t largest_step = 0;
    uint64_t largest_true_step = 0;
    for (size_t i = 1; i < totals.size(); ++i) {
      const uint64_t true_step = trace.truth[i] - trace.truth[i - 1];
      if (trace.readings[i].running > trace.readings[i - 1].running) seen += true_step;
      largest_step = std::max(largest_step, totals[i] - totals[i - 1]);
      largest_true_step = std::max(largest_true_step, true_step);
    }
    CHECK(static_cast<double>(totals.back()) == Approx(static_cast<double>(seen)).epsilon(0.03));
    CHECK(static_cast<double>(largest_step) < 1.05 * static_cast<double>(largest_true_step));
  }
}

}  // namespace cgmeter
