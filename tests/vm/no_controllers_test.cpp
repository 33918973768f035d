// In a guest that has never enabled a controller at its v2 root.
#include <fstream>

#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {

// One test, as the first controller changes the guest for good.
TEST_CASE(
    "with no controller enabled, BPF counts children, and the cgroup backend says why it can't",
    "[.no-controllers]") {
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  if (backend_obstacle("bpf").empty()) {
    Daemon by_bpf({cgroups.only()});
    const double faults = Workload(cgroups, "work").touch(2000).page_faults;
    CHECK(by_bpf.scrape().count(id, "page-faults") == Approx(faults).epsilon(0.01));
  }

  Daemon daemon({"--perf.backend=cgroup", cgroups.only()});
  CHECK_FALSE(daemon.scrape().counts(id, "page-faults"));
  const auto says_why = has_text("until a controller is enabled there. Enable any controller");
  CHECK_THAT(daemon.log(), says_why);
  Process check(
      cgmeter_command({"check", "--perf.backend=cgroup", "--web.listen-address=127.0.0.1:0"}));
  CHECK(check.wait() == 1);
  CHECK_THAT(check.output(), says_why);

  std::ofstream("/sys/fs/cgroup/cgroup.subtree_control") << "+pids";
  REQUIRE(eventually([&] { return daemon.scrape().counts(id, "page-faults"); }));
  const double faults = Workload(cgroups, "work").touch(2000).page_faults;
  CHECK(daemon.scrape().count(id, "page-faults") == Approx(faults).epsilon(0.01));
}

}  // namespace cgmeter::test
