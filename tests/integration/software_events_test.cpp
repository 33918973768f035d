// The BPF backend reads no software event with a perf helper. Its counts must still be those of
// perf's own events for the cgroup, which the cgroup backend serves.
#include <fcntl.h>
#include <sys/mman.h>

#include <csetjmp>
#include <csignal>
#include <list>
#include <thread>

#include "base/text.h"
#include "tests/support/sched_scene.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

const std::string kClocks = "cpu-clock,cpu-clock:u,task-clock:k";

struct BothBackends {
  BothBackends(const RealCgroups& cgroups, const std::string& events)
      : by_cgroup(flags(cgroups, events, "cgroup")), by_bpf(flags(cgroups, events, "bpf")) {}

  static Command flags(const RealCgroups& cgroups, const std::string& events,
                       const std::string& backend) {
    return {cgroups.only(), "-enable_metrics=perf_event", "--perf.events=" + events,
            "--perf.backend=" + backend};
  }

  Daemon by_cgroup;
  Daemon by_bpf;
};

void check_count(const Metrics& by_bpf, const Metrics& by_cgroup, const std::string& id,
                 const std::string& event) {
  CAPTURE(id, event);
  const double expected = by_cgroup.count(id, event);
  CHECK(by_bpf.count(id, event) >= 0.995 * expected);
  if (counts_nothing_foreign("bpf")) CHECK(by_bpf.count(id, event) <= 1.005 * expected);
}

sigjmp_buf after_fault;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// Faults in each way in which perf's count differs from the task's own min_flt and maj_flt.
void fault_oddly() {
  const auto page = static_cast<size_t>(::getpagesize());
  const auto map = [&](int protection, int flags) {
    return static_cast<char*>(
        ::mmap(nullptr, 8 * page, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0));
  };
  char* forbidden = map(PROT_NONE, 0);  // only perf counts a fault that ends in a signal
  std::ignore = std::signal(SIGSEGV, [](int) { ::siglongjmp(after_fault, 1); });
  if (sigsetjmp(after_fault, 1) == 0) *static_cast<volatile char*>(forbidden) = 1;
  char* populated = map(PROT_READ | PROT_WRITE, MAP_POPULATE);  // only the task counts these
  char* by_kernel = map(PROT_READ | PROT_WRITE, 0);
  std::ignore = ::read(open_at(AT_FDCWD, "/dev/zero").get(), by_kernel, 2 * page);
  for (char* memory : {forbidden, populated, by_kernel}) ::munmap(memory, 8 * page);
}

}  // namespace

TEST_CASE("each software event is within 0.5% of perf's count, with every modifier", "[layout]") {
  NEEDS_SCHED();
  const std::string never = "cs:u,migrations:u";
  const std::string often = "cs,cs:k,migrations,migrations:k,faults,faults:u,faults:k,minor-faults";
  const RealCgroups cgroups;
  const auto job = [cpu = 0](Crowd&) mutable {
    fault_oddly();
    Crowd::burn(2ms);
    pin_process(0, cpu ^= 1);
    std::this_thread::sleep_for(100us);
  };
  BothBackends daemons(cgroups, often + "," + never + "," + kClocks);
  const Crowd faulter(cgroups, "faulter", {}, job);
  const Crowd bystander(cgroups, "bystander", 0, [](Crowd&) { Crowd::burn(2ms); });
  daemons.by_cgroup.scrape();
  faulter.start();
  bystander.start();
  faulter.await_rounds(301);  // the first round may need no migration
  faulter.stop();
  bystander.stop();

  const Metrics by_cgroup = daemons.by_cgroup.scrape();
  const Metrics by_bpf = daemons.by_bpf.scrape();
  for (const std::string& event : split_list(often, ',')) {
    CHECK(by_cgroup.count(faulter.id(), event) >= 300);
    check_count(by_bpf, by_cgroup, faulter.id(), event);
  }
  for (const std::string& event : split_list(kClocks, ',')) {  // the next test has the upper bound
    CHECK(by_cgroup.count(faulter.id(), event) >= 300);
    CHECK(by_bpf.count(faulter.id(), event) >= 0.995 * by_cgroup.count(faulter.id(), event));
  }
  for (const std::string& event : split_list(never, ','))
    CHECK(by_bpf.count(faulter.id(), event) == 0);
  check_count(by_bpf, by_cgroup, bystander.id(), "faults");
}

// perf bills no cgroup for the time that it takes to reschedule events at a context switch, but the
// BPF backend's clocks include that time. So the two agree only for a workload that seldom
// switches.
TEST_CASE("each clock is within 0.5% of perf's count, with every modifier", "[layout]") {
  NEEDS_SCHED();
  const RealCgroups cgroups;
  BothBackends daemons(cgroups, kClocks);
  const Crowd spinner(cgroups, "spinner", 1, [](Crowd&) { Crowd::burn(100ms); });
  daemons.by_cgroup.scrape();
  spinner.start();
  spinner.await_rounds(10);
  spinner.stop();

  const Metrics by_cgroup = daemons.by_cgroup.scrape();
  const Metrics by_bpf = daemons.by_bpf.scrape();
  for (const std::string& event : split_list(kClocks, ',')) {
    CHECK(by_cgroup.count(spinner.id(), event) > 1e8);
    check_count(by_bpf, by_cgroup, spinner.id(), event);
  }
}

TEST_CASE("no count is lost among more cgroups than a CPU caches, or below the deepest level") {
  NEEDS_SCHED();
  const RealCgroups cgroups;
  std::vector<std::string> names{"deep"};
  for (int level = 0; level < 40; ++level) names[0] += "/x";
  for (int i = 0; i < 50; ++i) names.push_back("wide/" + std::to_string(i));
  for (const std::string& name : names) cgroups.make(name);
  BothBackends daemons(cgroups, "faults,cs");
  std::list<Workload> workloads;
  for (const std::string& name : names) workloads.emplace_back(cgroups, name).pin_to(1);
  for (int round = 0; round < 3; ++round) {
    int pages = 0;
    for (const Workload& workload : workloads) workload.touch(++pages);
  }

  const Metrics by_cgroup = daemons.by_cgroup.scrape();
  const Metrics by_bpf = daemons.by_bpf.scrape();
  names[0] = "deep";
  names.insert(names.end(), {"wide", ""});
  for (const std::string& name : names) {
    CHECK(by_cgroup.count(cgroups.id(name), "faults") >= 3);
    check_count(by_bpf, by_cgroup, cgroups.id(name), "faults");
  }
  CHECK_FALSE(by_bpf.has("cgmeter_errors_total", {{"reason", "bpf_map_full"}}));
}

}  // namespace cgmeter::test
