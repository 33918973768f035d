// Derived gauges cover a window, whoever else reads.
#include "metrics/interval/history.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {
namespace {

/// Readings at chosen times, in milliseconds from the start, with a window of 10 s.
class ScriptedReaders {
 public:
  ScriptedReaders() { history_.add(Reading({}, Reading::Purpose::scrape, {})); }

  /// Returns how many milliseconds that reading's derived gauges cover.
  int64_t read_at(int64_t milliseconds, size_t cells = 1) {
    auto counts = std::make_shared<EventCounts>();
    counts->rows[1].cells.resize(cells);
    Reading reading({}, Reading::Purpose::scrape,
                    Clock::time_point(std::chrono::milliseconds(milliseconds)));
    reading.set_events(counts);
    const int64_t covered = std::llround(1000 * history_.up_to(reading).seconds());
    history_.add(reading);
    offered_.push_back(counts);
    return covered;
  }
  auto kept() const {
    return std::ranges::count_if(offered_, [](const auto& counts) { return !counts.expired(); });
  }

 private:
  static constexpr std::chrono::seconds kWindow{10};

  History history_{std::vector<const Family*>(),
                   {.window = kWindow, .max_readings = 10, .max_bytes = size_t{8} << 20}};
  std::vector<std::weak_ptr<EventCounts>> offered_;
};

struct MultiplexedMachine : FakeMachine {
  MultiplexedMachine() {
    add_pmu("cpu", 4);
    make("/a");
    root.write("groups/mine.json", R"json({"variants": [{"events": "r1,r2",
        "metrics": [{"name": "share", "formula": "r1 / (r1 + r2)"}]}]})json");
  }
  std::vector<std::string> flags(const std::string& more) const {
    return {"--perf.groups-dir", root / "groups", "--perf.groups=mine", "--perf.window=1h", more};
  }
  void run_with_share(double share) {
    kernel.share = [share](const auto&) { return share; };
    run("/a", 0, 1000);
  }
};

constexpr const char* kFormulas = "container_perf_group_metric";

}  // namespace

TEST_CASE("a replica that is 30 ms behind another covers its whole scrape interval") {
  ScriptedReaders readers;
  for (int64_t time = 15'000; time < 100'000; time += 15'000) {
    CHECK(readers.read_at(time) == 15'000);
    CHECK(readers.read_at(time + 30) == 15'030);
  }
}

TEST_CASE("a young daemon's gauges cover the time since its start") {
  ScriptedReaders readers;
  CHECK(readers.read_at(3000) == 3000);
  CHECK(readers.read_at(9000) == 9000);
  CHECK(readers.read_at(12'999) == 12'999);
  CHECK(readers.read_at(13'000) == 10'000);
}

TEST_CASE("a reader that never pauses neither shortens the window nor fills the memory", "[long]") {
  const auto [cells, step, longest, most_kept] = GENERATE(table<size_t, int64_t, int64_t, int>(
      {{1, 10, 11'000, 12}, {100'000, 500, 15'000, 4}, {300'000, 500, 20'000, 2}}));
  ScriptedReaders readers;
  for (int64_t time = step; time < 40'000; time += step) {
    const int64_t covered = readers.read_at(time, cells);
    REQUIRE(covered >= std::min<int64_t>(time, 10'000));
    REQUIRE(covered <= longest);
    REQUIRE(readers.kept() <= most_kept);
  }
}

TEST_CASE_METHOD(MultiplexedMachine, "another reader changes neither a ratio nor a formula") {
  const bool other_reader = GENERATE(false, true);
  start(flags("--perf.events=cs"));
  run_with_share(1);
  if (other_reader) scrape();
  run_with_share(0.5);
  if (other_reader) scrape();

  const Metrics metrics = scrape();
  CHECK(metrics.count("/a", "r1") == 2'000'000);
  CHECK(metrics.ratio("/a", "r1") == 0.75);
  CHECK(metrics.value(kFormulas, {{"id", "/a"}}) == 0.5);
}

TEST_CASE_METHOD(MultiplexedMachine, "no formula spans a reload that changed what is counted") {
  const auto [change, spans] = GENERATE(table<std::string, bool>(
      {{"--log.format=text", true}, {"--perf.events=cs", false}, {"--perf.aggregate=cpu", false}}));
  start(flags("--perf.backend=cgroup"));
  run_with_share(1);
  reload(flags(change));
  for (int reader = 0; reader < 2; ++reader) {
    settle();
    run_with_share(1);
    CHECK(scrape().has(kFormulas, {{"id", "/a"}}) == spans);
  }
}

}  // namespace cgmeter::test
