// What BPF reads of a cgroup, against its files.
#include <sys/mman.h>

#include <csignal>
#include <thread>

#include "base/files.h"
#include "tests/support/both_ways.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

/// Runs `work` in a child in the cgroup, and returns when that has ended.
void run_in(const RealCgroups& cgroups, const std::string& name,
            const std::function<void()>& work) {
  Process child({"true"}, [&] {
    cgroups.move(::getpid(), name);
    work();
    std::_Exit(0);
  });
  child.wait();
}

void check_cpu(BothWays& both, const RealCgroups& cgroups) {
  const std::string id = cgroups.make("pod/cpu");
  cgroups.set_cpu_quota("pod/cpu", 0.2, 20'000);
  const Workload worker(cgroups, "pod/cpu");
  worker.spin(60ms);
  worker.touch(20'000);
  const bool is_v2 = cgroups.mounts().is_v2(Controller::cpu);
  const figure_set throttling = is_v2 ? FIGURES_CPU_V2 : FIGURES_THROTTLING_V1;
  CHECK(
      as_set<cpu_figures>(both.bracket(throttling, Controller::cpu, id)).throttling.throttled_time >
      0U);

  for (const auto& [set, controller] : {std::pair{FIGURES_CPU_V2, Controller::unified},
                                        {FIGURES_CPU_TIME_V1, Controller::cpuacct}}) {
    const bool is_mounted = cgroups.mounts().is_v2(controller) == (set == FIGURES_CPU_V2);
    if (!is_mounted || !both.reader().offers(set)) continue;
    // Before any file has shown this split of user and system time.
    const std::string name = "pod/split" + std::to_string(set);
    const std::string fresh = cgroups.make(name);
    const Workload splitter(cgroups, name);
    splitter.spin(50ms);
    splitter.touch(20'000);
    ::kill(splitter.pid(), SIGSTOP);
    REQUIRE(eventually(
        [&] { return as_set<task_figures>(both.from_files(FIGURES_TASKS, fresh)).stopped == 1U; }));
    std::this_thread::sleep_for(100ms);  // for it to leave its CPU
    both.from_files(set, cgroups.id());
    const Figures first = both.by_bpf(set, controller, fresh);
    const Figures shown = both.bracket(set, controller, fresh);
    for (const auto field :
         {&cpu_time_figures::usage, &cpu_time_figures::user, &cpu_time_figures::system})
      CHECK((as_set<cpu_figures>(first).time.*field).value() ==
            (as_set<cpu_figures>(shown).time.*field).value());
    CHECK(as_set<cpu_figures>(shown).time.user > 0U);
    both.bracket(set, controller, cgroups.id("pod"));
  }
}

void check_memory(BothWays& both, const RealCgroups& cgroups) {
  if (cgroups.mounts().of(Controller::memory) == nullptr) return;  // the kernel has none for v1
  const bool is_v2 = cgroups.mounts().is_v2(Controller::memory);
  const std::string id = cgroups.make("pod/memory");
  const Workload resident(cgroups, "pod/memory");
  resident.touch(3000);
  const TempDir files;
  write_existing_file(cgroups.path("pod/memory", Controller::memory) +
                          (is_v2 ? "/memory.max" : "/memory.limit_in_bytes"),
                      "16M");
  run_in(cgroups, "pod/memory", [] {  // until it is killed
    std::ignore = ::mmap(nullptr, size_t{1} << 28, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  });
  const Workload survivor(cgroups, "pod/memory");  // the OOM killer may have taken both others
  survivor.hold(100);
  // Until its memory is freed, and the kernel has added that up.
  std::this_thread::sleep_for(2500ms);
  for (const std::string& each : {id, cgroups.id("pod")}) {
    const auto memory =
        as_set<memory_figures>(both.bracket(FIGURES_MEMORY, Controller::memory, each));
    CHECK(memory.usage >= 100U * static_cast<unsigned>(::getpagesize()));
    if (each == id) CHECK((is_v2 ? memory.events_max : memory.failures) > 0U);
    if (!both.reader().offers(FIGURES_MEMORY_STAT)) continue;
    const auto stat =
        as_set<memory_stat_figures>(both.bracket(FIGURES_MEMORY_STAT, Controller::memory, each));
    CHECK(stat.faults >= 3000U);
    CHECK((stat.own_faults == 0U) == (each != id && !is_v2));
  }
}

void check_refused_forks(BothWays& both, const RealCgroups& cgroups) {
  const std::string inner = cgroups.make("pod/limited/inner");
  write_existing_file(cgroups.path("pod/limited", Controller::pids) + "/pids.max", "1");
  run_in(cgroups, "pod/limited/inner", [] {
    for (int i = 0; i < 3; ++i) {
      if (::fork() == 0) std::_Exit(0);
    }
  });
  uint64_t refused = 0;
  for (const std::string& id : {inner, cgroups.id("pod/limited")})
    refused += both.bracket(FIGURES_REFUSED_FORKS, Controller::pids, id)[0].value();
  CHECK(refused == 3);
}

void check_tasks_and_stalls(BothWays& both, const RealCgroups& cgroups) {
  const std::string id = cgroups.make("pod/states");
  std::vector<std::unique_ptr<Workload>> tasks;
  tasks.reserve(6);
  for (int i = 0; i < 6; ++i) tasks.push_back(std::make_unique<Workload>(cgroups, "pod/states"));
  tasks[0]->spin_forever();
  for (const size_t i : {1U, 2U}) ::kill(tasks[i]->pid(), SIGSTOP);
  const Figures expected{3, 1, 2, 0};
  REQUIRE(eventually([&] { return both.from_files(FIGURES_TASKS, id) == expected; }));
  CHECK(both.by_bpf(FIGURES_TASKS, both.tasks_controller(id), id) == expected);
  const std::string empty = cgroups.id("pod");
  CHECK(both.by_bpf(FIGURES_TASKS, both.tasks_controller(empty), empty) == Figures{0, 0, 0, 0});

  if (!both.from_files(FIGURES_STALLS, id)[0]) return;  // v1 alone has no pressure
  const std::string stalled = cgroups.id("pod/memory");
  CHECK(as_set<stall_figures>(both.bracket(FIGURES_STALLS, Controller::unified, stalled))
            .memory_some > 0U);
}

}  // namespace

// One case, as an emulated guest is slow to load the programs.
TEST_CASE("each figure that BPF reads lies between two reads of its file", "[layout][figures]") {
  NEEDS(is_root(), "root");
  SKIP_UNLESS(path_exists("/sys/kernel/btf/vmlinux"), "the kernel has no BTF");
  const RealCgroups cgroups{Controller::cpu, Controller::memory, Controller::pids};
  BothWays both;
  const bool is_v1 = !cgroups.mounts().is_v2(Controller::cpuacct);
  CHECK(both.reader().offers(FIGURES_CPU_TIME_V1) >=
        (is_v1 && running_kernel_version() >= KernelVersion(5, 19)));
  CHECK(both.reader().offers(FIGURES_MEMORY_STAT) >=
        (running_kernel_version() >= KernelVersion(7, 0)));
  check_cpu(both, cgroups);
  check_memory(both, cgroups);
  check_refused_forks(both, cgroups);
  check_tasks_and_stalls(both, cgroups);
}

TEST_CASE("the daemon trusts BPF after a few cgroups, and keeps few files", "[layout][figures]") {
  NEEDS(is_root(), "root");
  SKIP_UNLESS(path_exists("/sys/kernel/btf/vmlinux"), "the kernel has no BTF");
  constexpr int kCount = 40;
  const RealCgroups cgroups{Controller::cpu, Controller::memory, Controller::pids};
  std::vector<std::unique_ptr<Workload>> tasks;
  for (int i = 0; i < kCount; ++i) {
    const std::string name = std::to_string(i) + ".service";
    cgroups.make(name);
    tasks.push_back(std::make_unique<Workload>(cgroups, name));
  }
  Daemon daemon({cgroups.only(), "--cgroup.bpf-reads", "--no-collector.perf",
                 "--no-collector.diskio", "--cgroup.kept-files=1000"});
  daemon.scrape();
  const Metrics metrics = daemon.scrape();
  INFO(daemon.log());
  CHECK_FALSE(metrics.has("cgmeter_errors_total", {{"reason", "bpf"}}));
  CHECK(metrics.select("container_tasks_state").size() == size_t{4} * (kCount + 1));
  // cpu.pressure or v1's two files of CPU time on an old kernel, and memory.stat.
  CHECK(metrics.value("cgmeter_kept_files") <= 3 * (kCount + 2));
}

}  // namespace cgmeter::test
