// `./dev bench --guest`. The guest's clock follows its instructions, so a ratio of CPU times is one
// of instructions.
#include <fmt/core.h>
#include <sys/resource.h>

#include <memory>

#include "base/cpu_time.h"
#include "base/files.h"
#include "tests/support/both_ways.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

/// Opens, reads and closes what a scrape by files reads.
std::chrono::nanoseconds plain_read_v2(const std::vector<std::pair<std::string, pid_t>>& members) {
  std::array<char, 16384> buffer{};
  const auto read = [&](const std::string& path) {
    const Fd file = open_at(AT_FDCWD, path.c_str());
    if (::read(file.get(), buffer.data(), buffer.size()) < 0) throw std::runtime_error(path);
  };
  const auto began = cpu_time();
  for (const auto& [directory, pid] : members) {
    for (const char* file : {"cpu.stat", "memory.stat", "memory.current", "memory.peak",
                             "memory.swap.current", "memory.events", "io.stat", "pids.events",
                             "cpu.pressure", "memory.pressure", "io.pressure", "cgroup.threads"})
      read(directory + "/" + file);
    read(fmt::format("/proc/{0}/task/{0}/stat", pid));
  }
  return cpu_time() - began;
}

/// What each set of figures saves when BPF reads it, as a share of a `scrape` with the defaults.
void print_savings(const std::vector<std::string>& ids, std::chrono::duration<double> scrape,
                   const std::function<void()>& wake_all) {
  BothWays keeping(size_t{4} * FIGURE_SETS * ids.size());
  BothWays reopening;
  const std::vector<std::tuple<const char*, figure_set, Controller>> sets{
      {"cpu.stat", FIGURES_CPU_V2, Controller::unified},
      {"memory usage", FIGURES_MEMORY, Controller::memory},
      {"memory.stat", FIGURES_MEMORY_STAT, Controller::memory},
      {"pressure", FIGURES_STALLS, Controller::unified},
      {"refused forks", FIGURES_REFUSED_FORKS, Controller::pids},
      {"tasks", FIGURES_TASKS, Controller::unified}};
  for (const auto& [name, set, controller] : sets) {
    if (!keeping.reader().offers(set)) continue;
    const auto saved_percent = [&, set = set, controller = controller](BothWays& both) {
      both.costs(set, controller, ids);  // which opens the files
      wake_all();
      const auto [by_files, by_bpf] = both.costs(set, controller, ids);
      return 100 * (by_files - by_bpf) / scrape;
    };
    fmt::print("{} by BPF saves {:.1f}% of a scrape, or {:.1f}% without kept files\n", name,
               saved_percent(keeping), saved_percent(reopening));
  }
}

}  // namespace

TEST_CASE("a gzip scrape on cgroup v2, against the plain read", "[.bench]") {
  constexpr int kCgroups = 300;
  constexpr int kRounds = 3;
  const rlimit descriptors{30'000, 30'000};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &descriptors) == 0);
  const RealCgroups cgroups{Controller::cpu, Controller::memory, Controller::pids,
                            Controller::blkio};
  std::vector<std::unique_ptr<Workload>> tasks;
  std::vector<std::pair<std::string, pid_t>> members;
  std::vector<std::string> ids;
  for (int i = 0; i < kCgroups; ++i) {
    const std::string name = fmt::format("node.slice/class.slice/{}.slice/{}.service", i / 100, i);
    ids.push_back(cgroups.make(name));
    tasks.push_back(std::make_unique<Workload>(cgroups, name));
    members.emplace_back(cgroups.path(name, Controller::unified), tasks.back()->pid());
  }
  plain_read_v2(members);
  for (const std::string way : {"--cgroup.bpf-reads", "--no-cgroup.bpf-reads"}) {
    Command flags = kFollowScheduler;
    flags.insert(flags.end(),
                 {cgroups.only(), way, "--perf.events=cpu-clock,cs,migrations,faults"});
    Daemon daemon(flags);
    clockid_t clock = 0;
    REQUIRE(::clock_getcpuclockid(daemon.pid(), &clock) == 0);
    daemon.get("/metrics");
    std::chrono::duration<double> scrapes{};
    std::chrono::duration<double> reads{};
    const auto wake_all = [&] {
      for (const auto& task : tasks) task->touch(1);
    };
    for (int round = 0; round < kRounds; ++round) {
      wake_all();
      const auto began = cpu_time(clock);
      REQUIRE(daemon.get("/metrics", "Accept-Encoding: gzip\r\n").status == 200);
      scrapes += cpu_time(clock) - began;
      wake_all();
      reads += plain_read_v2(members);
    }
    fmt::print("{}: {:.2f} of the plain read\n", way, scrapes / reads);
    CHECK_FALSE(daemon.scrape().has("cgmeter_errors_total", {{"reason", "bpf"}}));
    if (way == "--cgroup.bpf-reads") print_savings(ids, scrapes / kRounds, wake_all);
  }
}

}  // namespace cgmeter::test
