#include <csignal>

#include "collectors/perf/host/cpu_watch.h"
#include "collectors/tree/inventory.h"
#include "config/load.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"
#include "tests/vm/cpus.h"
#include "tests/vm/pinned.h"

namespace cgmeter::test {

TEST_CASE("counting resumes on a CPU that returns, and no total falls") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, "-enable_metrics=perf_event", cgroups.only(),
                 "--perf.events={cycles,r11},cpu-clock,page-faults"});
  const Workload work(cgroups, "work");
  double truth = 0;
  double faults = 0;
  const auto work_on_cpu_1 = [&] {
    Pinned reference(
        cgroups.path("work", Controller::perf_event));  // the last one died with the CPU
    work.pin_to(1);
    work.spin(std::chrono::milliseconds(150));
    faults += work.touch(500).page_faults;
    truth += reference.take_cycles_of(std::chrono::milliseconds(150));
  };
  const auto check_totals = [&] {
    const Metrics metrics = daemon.scrape();
    for (const char* event : {"cycles", "r11", "cpu-clock"})
      CHECK(metrics.count(id, event) == Approx(truth).epsilon(0.02));
    CHECK(metrics.count(id, "page-faults") == Approx(faults).epsilon(0.02));
  };

  work_on_cpu_1();
  const size_t descriptors = daemon.perf_descriptors();
  set_cpu_1(false);
  check_totals();
  set_cpu_1(true);
  REQUIRE(eventually([&] { return daemon.perf_descriptors() == descriptors; }));  // with no scrape
  daemon.scrape();  // the last of them may be open and not yet started
  work_on_cpu_1();
  check_totals();

  // Gone and back while the daemon doesn't look.
  work_on_cpu_1();
  ::kill(daemon.pid(), SIGSTOP);
  set_cpu_1(false);
  set_cpu_1(true);
  ::kill(daemon.pid(), SIGCONT);
  check_totals();
  REQUIRE(eventually([&] { return daemon.perf_descriptors() == descriptors; }));
  daemon.scrape();
  work_on_cpu_1();
  check_totals();
}

TEST_CASE("a CPU that went and returned is noticed without any announcement") {
  EventLoop loop;  // never run, so the announcements stay unread
  Settings settings = load_settings({});
  DescriptorPool descriptors(raise_descriptor_limit().pool);
  Faults faults;
  const Inventory inventory(settings, loop, descriptors, faults);
  const Topology topology;
  CpuWatch watch(inventory.context(), system_perf_kernel(), topology, [] {});

  CHECK(watch.take_changes().empty());
  set_cpu_1(false);
  set_cpu_1(true);
  CHECK(watch.take_changes() == std::set{1});
  CHECK(watch.take_changes().empty());
}

}  // namespace cgmeter::test
