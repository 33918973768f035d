// What `stat` and `check` make of a machine with a PMU.
#include <fcntl.h>
#include <sys/eventfd.h>

#include "daemon/check/multiplex_trial.h"
#include "daemon/stat/meter.h"
#include "daemon/stat/options.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter {
namespace {

using test::FakeMachine;
using test::has_text;

/// A PMU whose counters go round among the events that are open.
class RotatingPmu final : public PerfKernel {
 public:
  explicit RotatingPmu(uint64_t counters) : counters_(counters) {}

  Fd open(const perf_event_attr& /*attr*/, int /*cgroup*/, int /*cpu*/, int /*leader*/) override {
    Fd fd(::eventfd(0, EFD_CLOEXEC));
    counts_[fd.get()] = {};
    return fd;
  }
  ssize_t read(int fd, std::span<uint64_t> words) override {
    std::erase_if(counts_, [](const auto& open) { return ::fcntl(open.first, F_GETFD) < 0; });
    const Count& count = counts_.at(fd) +=
        Count{0, 1200, std::min<uint64_t>(1200, 1200 * counters_ / counts_.size())};
    const std::array<uint64_t, 4> group{1, count.enabled, count.running, count.value};
    std::copy(group.begin(), group.end(), words.begin());
    return sizeof group;
  }
  bool enable(int /*leader_fd*/) override { return true; }

 private:
  uint64_t counters_;
  std::map<int, Count> counts_;
};

Finding finding_about(Monitor& monitor, const std::string& text) {
  for (const Finding& finding : monitor.diagnose()) {
    if (finding.text.find(text) != std::string::npos) return finding;
  }
  FAIL("no finding about " << text);
  return {};
}

TEST_CASE("check: the trial tells whether events will multiplex") {
  const auto [counters, sets, level, text, remedy] =
      GENERATE(table<uint64_t, size_t, Finding::Level, std::string, std::string>({
          {6, 2, Finding::ok, "none", ""},
          {3, 1, Finding::ok, "none", ""},
          {3, 2, Finding::warning, "50%", "--perf.backend=bpf"},
          {2, 2, Finding::warning, "33%", "fewer events"},
      }));
  PerfPlan plan;
  plan.groups.assign(3, {"cpu", PmuKind::core, {{"event", {}}}});
  plan.groups.push_back({"software", PmuKind::software, {{"cpu-clock", {}}}});
  RotatingPmu pmu(counters);
  const Finding finding = try_multiplexing(pmu, {{Cpu{}}, {}}, plan, sets);
  CHECK(finding.level == level);
  CHECK_THAT(finding.text, has_text(text));
  CHECK_THAT(finding.remedy, has_text(remedy));
}

TEST_CASE("check: only what was asked for by name is a failure") {
  FakeMachine machine;
  machine.kernel.refuse = [](const auto& event, size_t) {
    return event.attr.type == PERF_TYPE_SOFTWARE ? 0 : ENOENT;
  };
  machine.start({});
  CHECK(finding_about(machine.monitor(), "cycles, instructions").level == Finding::warning);
  CHECK(finding_about(machine.monitor(), "cpu-clock").level == Finding::ok);

  machine.start({"--perf.events=cycles"});
  const Finding finding = finding_about(machine.monitor(), "cycles");
  CHECK(finding.level == Finding::failure);
  CHECK_THAT(finding.remedy, has_text("virtual PMU"));
}

TEST_CASE("check: events that never get counters fail only if they were named") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.kernel.share = [](const auto&) { return 0.0; };
  machine.start({});
  CHECK(finding_about(machine.monitor(), "cycles").level == Finding::warning);
  machine.start({"--perf.events=cycles"});
  CHECK(finding_about(machine.monitor(), "cycles").level == Finding::failure);
}

TEST_CASE("check: an event that is only in a starved group is not also said to work") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.kernel.share = [](const auto& event) { return event.attr.config == 3 ? 0.0 : 1.0; };
  machine.start({"--perf.events={r1,r2},{r3,r1}"});
  CHECK(finding_about(machine.monitor(), "r1").level == Finding::ok);
  CHECK(finding_about(machine.monitor(), "r3").level == Finding::failure);
}

TEST_CASE("check: a running monitor reports the multiplexing that it has measured") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.kernel.share = [](const auto&) { return 0.25; };
  machine.start({"--perf.groups=ipc"});
  machine.run("/a", 0, 1000);
  machine.scrape();
  const size_t opened = machine.kernel.history().size();
  CHECK_THAT(finding_about(machine.monitor(), "take turns").text, has_text("25%"));
  CHECK(finding_about(machine.monitor(), "group ipc").level == Finding::ok);
  CHECK(machine.kernel.history().size() == opened);
}

TEST_CASE("stat: the meter scales, starts from zero, and adds up the lives of a path") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.kernel.share = [](const auto&) { return 0.5; };
  machine.make("/job");
  machine.start({"--perf.events=cycles"});
  machine.run("/job", 0, 700);
  Meter meter(machine.monitor());
  const auto job = [&]() -> const MeteredCgroup& { return meter.cgroups().at("/job"); };
  const auto keep = [](const MeteredCgroup&) { return true; };

  machine.run("/job", 0, 10);
  meter.sample();
  CHECK(job().total.counts.at(0) == Count{10'000, 10'000'000, 5'000'000});

  meter.start_interval(keep);
  machine.run("/job", 1, 20);
  machine.remove("/job");
  machine.settle();
  machine.make("/job");
  machine.settle();
  meter.sample();  // which opens its events
  machine.run("/job", 0, 40);
  machine.remove("/job");
  meter.sample();
  CHECK(job().removed);
  CHECK(job().in_interval);
  CHECK(job().interval.counts.at(0)->value == 60'000);

  meter.start_interval(keep);
  meter.sample();
  CHECK_FALSE(job().in_interval);
  CHECK(job().total.counts.at(0)->value == 70'000);
}

TEST_CASE("stat: a duration may have a unit, and a bare number keeps perf's meaning") {
  using std::chrono::milliseconds;
  const StatOptions in_units = parse_stat_options({"--timeout=1s", "-I", "0.25s", "-D1m"}).value();
  CHECK(in_units.timeout == milliseconds(1000));
  CHECK(in_units.interval == milliseconds(250));
  CHECK(in_units.delay == milliseconds(60'000));
  const StatOptions bare = parse_stat_options({"--timeout=5", "-I", "250", "-D0"}).value();
  CHECK(bare.timeout == milliseconds(5));
  CHECK(bare.interval == milliseconds(250));
  CHECK(bare.delay == milliseconds(0));
  CHECK(parse_stat_options({"--duration=5"})->timeout == milliseconds(5000));  // as in `why`
}

}  // namespace
}  // namespace cgmeter
