// The real daemon on a PMU that really multiplexes, against a pinned reference.
#include <cmath>

#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/fake_machine.h"
#include "tests/support/workload.h"
#include "tests/vm/pinned.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kPerfOnly = "-enable_metrics=perf_event";

double increase(const Metrics& after, const Metrics& before, const std::string& id,
                const std::string& event) {
  return after.count(id, event) - before.count(id, event);
}

double enabled_seconds(const Metrics& metrics, const std::string& id, const std::string& event) {
  return metrics.value("container_perf_events_enabled_seconds_total",
                       {{"id", id}, {"event", event}});
}

double running_seconds(const Metrics& metrics, const std::string& id, const std::string& event) {
  return metrics.value("container_perf_events_running_seconds_total",
                       {{"id", id}, {"event", event}});
}

/// The share of its time for which the event has had a counter.
double share_measured(const Metrics& metrics, const std::string& id, const std::string& event) {
  return running_seconds(metrics, id, event) / enabled_seconds(metrics, id, event);
}

/// 24 events on a cgroup that has run for 0.2 ms in every 20, and the truth for each.
struct ShortBursts {
  static constexpr int kEvents = 24;

  static ShortBursts run(const std::string& backend_flag, int bursts) {
    const RealCgroups cgroups;
    const std::string id = cgroups.make("work");
    Pinned reference(cgroups.path("work", Controller::perf_event));
    Daemon daemon(
        {backend_flag, kPerfOnly, cgroups.only(), "--perf.events=" + cycle_events(kEvents)});
    const Workload work(cgroups, "work");
    work.pin_to(1);
    // The kernel rotates on a fixed grid of 4 ms. With this period the bursts sweep that grid
    // evenly. One that included the kernel's time to wake the task could stay in step with it, and
    // miss it.
    work.periodic_bursts(bursts, 200us, 20ms + 200us);
    return {id, daemon.scrape(), reference.take_cycles_of(bursts * 200us)};
  }

  std::string id;
  Metrics metrics;
  double truth;
};

}  // namespace

TEST_CASE("with 12 and 24 events, on steady and bursty load, every count is within 2%") {
  FOR_EACH_BACKEND();
  const int events = GENERATE(12, 24);
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Pinned reference(cgroups.path("work", Controller::perf_event));
  Daemon daemon({backend_flag, kPerfOnly, cgroups.only(), "--perf.events=" + cycle_events(events)});
  const Workload work(cgroups, "work");
  work.pin_to(1);

  struct Load {
    const char* name;
    int bursts;
    Workload::Microseconds on, off;
  };
  for (const Load& load : {Load{"steady", 1, 300ms, 0ms}, Load{"3 ms in 10", 60, 3ms, 7ms}}) {
    CAPTURE(events, load.name);
    const Metrics before = daemon.scrape();
    reference.take_cycles();
    for (int interval = 0; interval < 3; ++interval) {
      work.bursts(load.bursts, load.on, load.off);
      daemon.scrape();
    }
    const Metrics after = daemon.scrape();
    const double truth = reference.take_cycles_of(3 * load.bursts * load.on);
    double worst = 0;
    double running = 0;
    for (int i = 0; i < events; ++i) {
      const double count = increase(after, before, id, cycle_name(i));
      CHECK(count == Approx(truth).epsilon(0.02));
      worst = std::max(worst, std::abs(count / truth - 1));
      running +=
          running_seconds(after, id, cycle_name(i)) - running_seconds(before, id, cycle_name(i));
    }
    const double enabled = enabled_seconds(after, id, "c0") - enabled_seconds(before, id, "c0");
    CHECK(running / enabled == Approx(kGuestCounters - 1).epsilon(0.1));  // it did multiplex
    fmt::print("measured: {} backend, {} events, {}: worst error {:.2f}%\n", backend, events,
               load.name, 100 * worst);
  }
}

TEST_CASE(
    "after 40 ms in short bursts, half of 24 events are within 15% and the rest show why not") {
  FOR_EACH_BACKEND();
  const auto [id, metrics, truth] = ShortBursts::run(backend_flag, 200);
  double worst = 0;
  double shares = 0;
  int hardly_ran = 0;
  for (int i = 0; i < ShortBursts::kEvents; ++i) {
    const std::string event = cycle_name(i);
    const double count = metrics.count(id, event);
    const double share = share_measured(metrics, id, event);
    CAPTURE(event, share);
    shares += share;
    CHECK(1e9 * enabled_seconds(metrics, id, event) > 0.85 * truth);
    CHECK(count < 1.15 * truth);
    if (share < 0.05) {  // a few slivers, in which starting and stopping weigh much
      ++hardly_ran;
      continue;
    }
    CHECK(count > 0.85 * truth);
    worst = std::max(worst, std::abs(count / truth - 1));
  }
  CHECK(shares == Approx(kGuestCounters - 1).epsilon(0.05));  // every free counter was in use
  // Six start with a counter. The cgroup backend's events rotate only while their cgroup runs, so
  // one more gets its turn for every 4 ms of the 40. The BPF backend's rotate all the time.
  CHECK(hardly_ran <= (backend == "bpf" ? 0 : ShortBursts::kEvents / 2));
  fmt::print(
      "measured: {} backend, 24 events, 0.2 ms in 20, 40 ms in all: worst error {:.2f}%, {} hardly "
      "ran\n",
      backend, 100 * worst, hardly_ran);
}

TEST_CASE("after 200 ms in short bursts, all 24 events are within 10%") {
  FOR_EACH_BACKEND();
  const auto [id, metrics, truth] = ShortBursts::run(backend_flag, 1000);
  double worst = 0;
  for (int i = 0; i < ShortBursts::kEvents; ++i) {
    const double count = metrics.count(id, cycle_name(i));
    CAPTURE(i);
    CHECK(count == Approx(truth).epsilon(0.1));
    worst = std::max(worst, std::abs(count / truth - 1));
  }
  fmt::print("measured: {} backend, 24 events, 0.2 ms in 20, 200 ms in all: worst error {:.2f}%\n",
             backend, 100 * worst);
}

TEST_CASE("starved events give zero and ratio 0, and afterwards the true rate") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Pinned reference(cgroups.path("work", Controller::perf_event));
  Daemon daemon({backend_flag, kPerfOnly, cgroups.only(), "--perf.window=0",
                 "--perf.events={cycles,r11},cpu-clock"});
  std::optional<Pinned> hogs(std::in_place, kGuestCounters - 1);
  const Workload work(cgroups, "work");

  for (int round = 0; round < 2; ++round) {  // before it has ever run, and after
    const Metrics before = daemon.scrape();
    work.spin(300ms);
    const Metrics starved = daemon.scrape();
    CHECK(increase(starved, before, id, "cycles") == 0);
    CHECK(starved.ratio(id, "cycles") == 0);
    CHECK(increase(starved, before, id, "cpu-clock") > 290e6);

    hogs.reset();
    reference.take_cycles();
    work.spin(200ms);
    const Metrics freed = daemon.scrape();
    const double truth = reference.take_cycles_of(200ms);
    CHECK(increase(freed, starved, id, "cycles") == Approx(truth).epsilon(0.02));
    CHECK(freed.ratio(id, "cycles") > 0.9);
    CHECK(enabled_seconds(freed, id, "cycles") - running_seconds(freed, id, "cycles") ==
          Approx(0.3 * (round + 1)).epsilon(0.1));
    hogs.emplace(kGuestCounters - 1);
  }
}

TEST_CASE("every group is fresh and right in every interval, for a cgroup that was idle at first") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Pinned reference(cgroups.path("work", Controller::perf_event));
  Daemon daemon({backend_flag, kPerfOnly, cgroups.only() + "|/", "--perf.groups=ipc",
                 "--perf.window=0",
                 fmt::format("--perf.events={{{}}},{{{}}},{{{}}}", cycle_events(3),
                             cycle_events(3, 3), cycle_events(3, 6))});
  const Labels ipc{{"id", id}, {"metric", "instructions_per_cycle"}};
  Metrics before = daemon.scrape();
  CHECK(before.count(id, "c0") == 0);
  CHECK_FALSE(before.has("container_perf_group_metric", ipc));

  const Workload work(cgroups, "work");
  work.pin_to(1);
  for (const auto load : {200ms, 400ms, 0ms, 300ms}) {
    CAPTURE(load.count());
    if (load > 0ms) work.spin(load);
    const Metrics after = daemon.scrape();
    const double truth = reference.take_cycles_of(load);
    CHECK(increase(after, before, id, "cycles") == Approx(truth).epsilon(0.02));
    for (int i = 0; i < 9; ++i)
      CHECK(increase(after, before, id, cycle_name(i)) == Approx(truth).epsilon(0.02));
    if (load > 0ms) {
      // The emulator takes 8 ns for an instruction, at one cycle a nanosecond.
      CHECK(after.value("container_perf_group_metric", ipc) == Approx(0.125).epsilon(0.02));
      CHECK(after.value("container_perf_group_metric", {{"id", id}, {"metric", "clock_mhz"}}) ==
            Approx(1e3 * truth / increase(after, before, id, "cpu-clock")).epsilon(0.02));
    } else {
      CHECK_FALSE(after.has("container_perf_group_metric", ipc));
    }
    before = after;
  }
}

TEST_CASE("a task four levels deep is measured 99% of the time, like one at the top") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string container = container_id("kubepods/burstable/pod1", 'a');
  cgroups.make(container + "/inner");
  const std::string top = cgroups.make("top");
  // Two sets of three fit the seven counters; three sets would not.
  Daemon daemon(
      {backend_flag, kPerfOnly, cgroups.only() + "|/", "--perf.events=" + cycle_events(3)});
  Workload(cgroups, "top").spin(200ms);
  Workload(cgroups, container + "/inner").spin(200ms);
  const Metrics metrics = daemon.scrape();

  const double deep = metrics.count(cgroups.id(container), "c0");
  CHECK(deep == Approx(200e6).epsilon(0.1));
  for (const std::string& id :
       {std::string("/"), top, cgroups.id(container), cgroups.id("kubepods")}) {
    for (int i = 0; i < 3; ++i) CHECK(share_measured(metrics, id, cycle_name(i)) > 0.99);
  }
  CHECK(metrics.count(top, "c0") == Approx(200e6).epsilon(0.1));
  CHECK(metrics.count(cgroups.id("kubepods"), "c0") == deep);
  CHECK(metrics.count(cgroups.id(), "c0") == Approx(deep + metrics.count(top, "c0")));
  if (backend == "cgroup") {
    CHECK(metrics.value("cgmeter_perf_descriptors") ==
          3 * 3 * 2);  // the root, top and the container
    CHECK_FALSE(metrics.counts(cgroups.id(container + "/inner"), "c0"));
  } else {
    CHECK(metrics.count(cgroups.id(container + "/inner"), "c0") == deep);
  }
}

}  // namespace cgmeter::test
