// The choice of backend, on kernels that let BPF read core events and on kernels that don't.
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {

TEST_CASE("auto counts software events by BPF on every kernel, and counts them right", "[layout]") {
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({cgroups.only()});
  const Workload work(cgroups, "work");
  work.touch(1);  // the first order faults in the workload's own code
  const Metrics before = daemon.scrape();
  const double faults = work.touch(1000).page_faults;
  CHECK(faults >= 1000);
  CHECK(daemon.scrape().count(id, "page-faults") - before.count(id, "page-faults") == faults);

  INFO(daemon.log());
  CHECK(before.select("cgmeter_perf_backend_info").at(0).labels.at("backend") == "bpf+cgroup");
}

TEST_CASE("core events that exceed the budget go to BPF, or else stay with a reason") {
  const bool loads = bpf_is_known_to_load().value();
  Daemon daemon({"--cgroup.include=/", "--perf.max-descriptors=100"});
  INFO(daemon.log());
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.select("cgmeter_perf_backend_info").at(0).labels.at("backend") ==
        (loads ? "bpf" : "bpf+cgroup"));
  CHECK(occurrences(daemon.log(), "BPF is not available for hardware events: ") == (loads ? 0 : 1));
  CHECK(metrics.count("/", "cycles") > 0);
}

TEST_CASE("an explicit BPF backend starts, or else fails with a cause and a remedy") {
  Process daemon(cgmeter_command({"--perf.backend=bpf", "--web.listen-address=127.0.0.1:0"}));
  const auto ready = [&] { return occurrences(daemon.output(), "ready, with") > 0; };
  REQUIRE(eventually([&] { return ready() || !daemon.running(); }));
  INFO(daemon.output());
  REQUIRE(ready() == bpf_is_known_to_load().value());
  if (ready()) return;
  CHECK(daemon.wait() == 1);
  CHECK_THAT(daemon.output(), has_text("--perf.backend=bpf: ") && has_text("BPF") &&
                                  has_text("--perf.backend=cgroup"));
  CHECK_THAT(daemon.output(), has_text("(unknown func ") || has_text("(invalid func ") ||
                                  has_text("cannot use helper"));
}

}  // namespace cgmeter::test
