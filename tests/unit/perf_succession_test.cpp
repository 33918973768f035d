// A cgroup continues the totals of an earlier one with the same labels.
#include <thread>

#include "base/text.h"
#include "metrics/families.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"
#include "tests/support/process.h"

namespace cgmeter::test {
namespace {

struct ReusedPath : FakeMachine {
  void run_job(const std::string& id, uint64_t milliseconds) {
    make(id);
    settle();
    run(id, 0, milliseconds);
    remove(id);
    settle();
  }
};

/// The created timestamp of a cgroup's perf totals.
std::chrono::sys_seconds perf_start_of(FakeMachine& machine, const std::string& id) {
  machine.settle();
  const auto reading = machine.monitor().read();
  const auto& subjects = reading->subjects();
  const auto found =
      std::ranges::find(subjects, id, [](const Subject& each) { return each.identity->id; });
  return reading->counted_since(kPerfEvents, static_cast<SubjectIndex>(found - subjects.begin()))
      .value();
}

}  // namespace

TEST_CASE_METHOD(ReusedPath, "a path that is used again and again has one rising total") {
  const bool scrapes_each = GENERATE(true, false);
  add_pmu("cpu", 4);
  start({"--perf.events=faults,cycles"});
  for (int job = 1; job <= 12; ++job) {
    run_job("/timer.service", 20);
    if (scrapes_each) CHECK(scrape().count("/timer.service", "faults") == job * 20'000);
  }
  const Metrics metrics = scrape();
  CHECK(metrics.count("/timer.service", "faults") == 240'000);
  CHECK(metrics.count("/timer.service", "cycles") == 240'000);
  CHECK(metrics.value("container_perf_events_running_seconds_total", {{"id", "/timer.service"}}) ==
        Approx(0.24));
  CHECK(metrics.count("/", "faults") == 240'000);
}

TEST_CASE_METHOD(ReusedPath, "the total goes on after the series has ended") {
  start({"--perf.events=faults", "--cgroup.linger=0"});
  run_job("/hourly.service", 20);
  CHECK_FALSE(scrape().counts("/hourly.service", "faults"));
  make("/hourly.service");
  CHECK(scrape().count("/hourly.service", "faults") == 20'000);
}

TEST_CASE_METHOD(ReusedPath, "a successor's formulas leave out its predecessor's counts") {
  start({"--perf.groups=scheduler"});
  run_job("/job", 20'000);
  scrape();
  make("/job");
  const Metrics metrics = scrape();
  CHECK(metrics.count("/job", "page-faults") == 20'000'000);
  CHECK(metrics.value("container_perf_group_metric",
                      {{"id", "/job"}, {"metric", "page_faults_per_second"}}) == 0);
}

TEST_CASE_METHOD(ReusedPath, "totals that wait for a successor are bounded, the oldest going first",
                 "[long]") {
  start({"--perf.events=faults", "--cgroup.linger=0"});
  run_job("/first", 1);
  const auto first_start = perf_start_of(*this, "/");
  const std::string padding(250, 'x');
  const std::string parents = join(std::vector(6, padding), "/");
  for (size_t made = 0; made * parents.size() < MemoryShares().carried_totals;) {
    const std::string flood = "/flood" + std::to_string(made);
    for (int i = 0; i < 500; ++i) make(flood + "/" + parents + "/" + std::to_string(made++));
    REQUIRE(
        eventually([&] { return scrape().select("container_perf_events_total").size() == 508; }));
    remove(flood);
    settle();
  }
  run_job("/last", 1);
  std::this_thread::sleep_until(first_start + std::chrono::milliseconds(2100));
  make("/first");
  make("/last");
  const Metrics metrics = scrape();
  CHECK(metrics.count("/first", "faults") == 0);
  CHECK(metrics.count("/last", "faults") == 1000);
  CHECK(perf_start_of(*this, "/first") >
        first_start + std::chrono::seconds(1));  // dropped with the total
}

TEST_CASE_METHOD(ReusedPath, "a total keeps its start time, however often other paths are removed",
                 "[long]") {
  start({"--perf.events=faults", "--cgroup.linger=0"});
  make("/rare.service");
  const auto first_start = perf_start_of(*this, "/rare.service");
  run("/rare.service", 0, 1);
  remove("/rare.service");
  for (int removals = 0; removals < 17'000; removals += 250) {
    for (int i = 0; i < 250; ++i) make("/busy/" + std::to_string(i));
    monitor().read();
    remove("/busy");
    monitor().read();
  }
  std::this_thread::sleep_until(first_start + std::chrono::milliseconds(1100));
  make("/rare.service");
  CHECK(scrape().count("/rare.service", "faults") == 1000);
  CHECK(perf_start_of(*this, "/rare.service") == first_start);
}

}  // namespace cgmeter::test
