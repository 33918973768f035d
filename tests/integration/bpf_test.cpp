// What only the BPF backend promises, and how it is chosen. Counts are bounded only from below
// here, which holds on any kernel: see counts_nothing_foreign(). tests/vm has the exact figures.
#include <linux/capability.h>

#include <csignal>

#include "base/files.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {

using namespace std::chrono_literals;

TEST_CASE("BPF has every fault and switch that the cgroup backend has, and 99% of its CPU time") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  cgroups.make("a/b");
  cgroups.make("c");
  Daemon by_cgroup({"--perf.backend=cgroup", cgroups.only()});
  Daemon by_bpf({"--perf.backend=bpf", cgroups.only()});
  const Workload first(cgroups, "a/b");
  const Workload second(cgroups, "c");
  for (int round = 0; round < 3; ++round) {
    first.touch(2000);
    second.touch(1000);
    first.spin(150ms);
    second.bursts(10, 15ms, 2ms);
    by_bpf.scrape();
  }
  const Metrics expected = by_cgroup.scrape();
  const Metrics booked = by_bpf.scrape();
  for (const char* name : {"", "a", "a/b", "c"}) {
    const std::string id = cgroups.id(name);
    for (const auto& [event, share] :
         {std::pair{"page-faults", 1.0}, {"context-switches", 1.0}, {"cpu-clock", 0.99}}) {
      CAPTURE(id, event);
      CHECK(expected.count(id, event) > 0);
      CHECK(booked.count(id, event) >= share * expected.count(id, event));
    }
  }
}

TEST_CASE("a workload that shares its CPU with the reader loses under 1% of its CPU time") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon by_cgroup({"--perf.backend=cgroup", cgroups.only()});
  Daemon by_bpf({"--perf.backend=bpf", "-enable_metrics=perf_event", cgroups.only()},
                [] { pin_process(0, 0); });
  {
    const Workload work(cgroups, "work");
    work.pin_to(0);
    work.spin_forever();
    const auto until = std::chrono::steady_clock::now() + 600ms;
    while (std::chrono::steady_clock::now() < until) by_bpf.get("/metrics");
  }
  const double expected = by_cgroup.scrape().count(id, "cpu-clock");
  CHECK(expected > 0);
  CHECK(by_bpf.scrape().count(id, "cpu-clock") >= 0.99 * expected);
}

TEST_CASE("a short job loses no fault, however late it is discovered", "[layout]") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  Daemon daemon({"--perf.backend=bpf", cgroups.only()});
  ::kill(daemon.pid(), SIGSTOP);
  const std::string id = cgroups.make("short");
  {
    const Workload job(cgroups, "short");
    job.touch(1000);
    job.spin(50ms);
  }
  cgroups.make("never/seen");
  Workload(cgroups, "never/seen").touch(2000);
  cgroups.remove("never");
  const size_t descriptors = daemon.perf_descriptors();
  ::kill(daemon.pid(), SIGCONT);
  REQUIRE(daemon.scrape().counts(id, "page-faults"));
  CHECK(daemon.perf_descriptors() == descriptors);  // none for any cgroup
  cgroups.remove("short");

  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count(id, "cpu-clock") >= 49e6);
  CHECK(metrics.count(id, "page-faults") >= 1000);
  CHECK(metrics.count(cgroups.id(), "page-faults") >= metrics.count(id, "page-faults") + 2000);
}

TEST_CASE("a full map is counted and reported, and entries are freed") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  for (int i = 0; i < 40; ++i) cgroups.make(std::to_string(i));
  Daemon daemon({"--perf.backend=bpf", "--perf.bpf-entries=32", cgroups.only() + "|/"});
  const double root_before = daemon.scrape().count("/", "page-faults");
  double faults = 0;
  ::kill(daemon.pid(), SIGSTOP);  // or else any cgroup's removal would have it empty the map
  for (int i = 0; i < 40; ++i)
    faults += Workload(cgroups, std::to_string(i)).touch(200).page_faults;
  ::kill(daemon.pid(), SIGCONT);
  const Metrics full = daemon.scrape();
  CHECK(full.value("cgmeter_errors_total", {{"reason", "bpf_map_full"}}) > 0);
  CHECK(full.value("cgmeter_perf_bpf_entries") > 0);
  CHECK(full.value("cgmeter_perf_bpf_entries") <= 32);
  CHECK(full.count("/", "page-faults") - root_before >= faults);
  CHECK(occurrences(daemon.log(), "--perf.bpf-entries") == 1);

  const Workload late(cgroups, "39");
  const Metrics emptied = daemon.scrape();
  CHECK(emptied.value("cgmeter_perf_bpf_entries") < 32);
  late.touch(500);
  CHECK(daemon.scrape().count(cgroups.id("39"), "page-faults") >=
        emptied.count(cgroups.id("39"), "page-faults") + 500);
}

TEST_CASE("auto takes BPF for software events where it loads, and says why") {
  NEEDS_BPF();
  const auto chosen = [](const Daemon& daemon) {
    return Metrics(daemon.get("/metrics").body)
        .select("cgmeter_perf_backend_info")
        .at(0)
        .labels.at("backend");
  };
  const auto without_bpf = [] { limit_capabilities({CAP_PERFMON}); };
  const Daemon usual({"--cgroup.include=/", "--perf.events=cs,faults"});
  CHECK(chosen(usual) == "bpf");
  CHECK_THAT(usual.log(), has_text("perf backend: bpf (software events cost the workloads least"));

  const TempDir files;
  Daemon idle({"--cgroup.include=/", "--config.file",
               files.write("c.json", R"({"perf.events": "uncore_absent/event=1/"})")});
  CHECK(chosen(idle) == "cgroup");
  files.write("c.json", R"({"perf.events": "cs"})");
  idle.reload();
  CHECK(chosen(idle) == "bpf");
  CHECK(eventually([&] { return idle.scrape().count("/", "cs") > 0; }));

  SKIP_UNLESS(read_number("/proc/sys/kernel/perf_event_paranoid").value_or(0) <= 2,
              "without CAP_SYS_ADMIN nothing counts here, and with it BPF loads");
  const Daemon fallen_back({"--cgroup.include=/"}, without_bpf);
  CHECK(chosen(fallen_back) == "cgroup");
  CHECK_THAT(fallen_back.log(), has_text("BPF is not available"));

  Process refused(cgmeter_command({"--perf.backend=bpf", "--web.listen-address=127.0.0.1:0"}),
                  without_bpf);
  CHECK(refused.wait() == 1);
  CHECK_THAT(refused.output(), has_text("CAP_BPF") && has_text("--perf.backend=cgroup"));
}

}  // namespace cgmeter::test
