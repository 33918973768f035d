// Reloads on the real kernel, against a second daemon that doesn't reload.
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {

TEST_CASE("reloads lose not one fault of a workload that never pauses", "[layout]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  for (int i = 0; i < 100; ++i) cgroups.make("idle" + std::to_string(i));
  const std::string id = cgroups.make("work");
  const TempDir files;
  const auto configure = [&](const std::string& events) {
    return files.write("c.json", R"({"perf.events": ")" + events + R"("})");
  };
  // A fault that is being counted can skip or repeat an event if the kernel reorders its list of
  // them. So there are only two, in an order that stays: none for the parent, and none in a group
  // led by cpu-clock, which is a PMU of its own and is rescheduled apart from the others.
  Daemon steady({"--perf.backend=cgroup", "-enable_metrics=perf_event", "--perf.events=page-faults",
                 "--cgroup.include=" + id});
  Daemon reloading({backend_flag, "-enable_metrics=perf_event",
                    "--cgroup.include=" + cgroups.id() + "/.+", "--config.file",
                    configure("cs,page-faults")});
  {
    const Workload work(cgroups, "work");
    work.touch_forever();
    for (const char* events :
         {"cs,page-faults,cpu-clock", "migrations,minor-faults,page-faults,cs,cpu-clock",
          "cpu-clock,page-faults", "page-faults", "major-faults,page-faults"}) {
      configure(events);
      reloading.reload();
    }
    REQUIRE(eventually([&] { return steady.scrape().count(id, "page-faults") > 1000; }));
  }
  const double expected = steady.scrape().count(id, "page-faults");
  const Metrics metrics = reloading.scrape();
  CHECK(metrics.count(id, "page-faults") >= expected);
  if (counts_nothing_foreign(backend)) CHECK(metrics.count(id, "page-faults") == expected);
  CHECK(metrics.select("cgmeter_errors_total").empty());
}

TEST_CASE("perf.extra counts for the chosen cgroup alone, whatever the backend, and reloads") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string chosen = cgroups.make("chosen");
  const std::string other = cgroups.make("other");
  const TempDir files;
  Daemon daemon({backend_flag, cgroups.only(), "--config.file", files.write("c.json", "{}")});
  const size_t descriptors = daemon.perf_descriptors();
  files.write("c.json",
              R"({"perf.extra": [{"match": {"id": ".*/chosen"}, "events": "minor-faults"}]})");
  daemon.reload();
  REQUIRE(eventually([&] { return daemon.scrape().counts(chosen, "minor-faults"); }));
  CHECK(daemon.perf_descriptors() - descriptors == std::thread::hardware_concurrency());

  const double faults = Workload(cgroups, "chosen").touch(2000).page_faults;
  Workload(cgroups, "other").touch(1000);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count(chosen, "minor-faults") == Approx(faults).epsilon(0.01));
  CHECK(metrics.select("container_perf_events_total", {{"event", "minor-faults"}}).size() == 1);
  CHECK(metrics.count(other, "page-faults") >= 1000);

  files.write("c.json", "{}");
  daemon.reload();
  CHECK_FALSE(daemon.scrape().counts(chosen, "minor-faults"));
  CHECK(daemon.perf_descriptors() == descriptors);
}

TEST_CASE("BPF counts the software events of perf.extra, with none for any one cgroup") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  const TempDir files;
  const std::string extra =
      R"("perf.extra": [{"match": {"id": ".*/chosen."}, "events": "minor-faults"}])";
  const std::string common = GENERATE("cs", "uncore_absent/event=1/");
  const auto configure = [&](const std::string& events) {
    return files.write("c.json", R"({"perf.events": ")" + events + R"(", )" + extra + "}");
  };
  Daemon daemon({cgroups.only(), "--config.file", configure(common)});
  const size_t with_none_chosen = daemon.perf_descriptors();
  const std::string first = cgroups.make("chosen1");
  const std::string second = cgroups.make("chosen2");
  const std::string child = cgroups.make("chosen2/child");
  REQUIRE(eventually([&] { return daemon.scrape().counts(second, "minor-faults"); }));
  CHECK(daemon.perf_descriptors() - with_none_chosen == std::thread::hardware_concurrency());

  Daemon steady({"--perf.backend=cgroup", "--perf.events=minor-faults", cgroups.only()});
  {
    const Workload work(cgroups, "chosen2/child");
    work.touch_forever();
    for (const std::string& events : {common + ",minor-faults", common, common + ",cpu-clock"}) {
      configure(events);
      daemon.reload();
    }
    REQUIRE(eventually([&] { return steady.scrape().count(second, "minor-faults") > 1000; }));
  }
  const double expected = steady.scrape().count(second, "minor-faults");
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count(second, "minor-faults") >= expected);
  if (counts_nothing_foreign("bpf")) CHECK(metrics.count(second, "minor-faults") == expected);
  CHECK(metrics.count(first, "minor-faults") == 0);
  CHECK_FALSE(metrics.counts(child, "minor-faults"));
}

}  // namespace cgmeter::test
