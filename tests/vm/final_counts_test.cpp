// What a cgroup leaves when it is removed before the daemon can read its files.
#include <csignal>
#include <map>

#include "base/files.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kUsage = "container_cpu_usage_seconds_total";
constexpr const char* kPeak = "container_memory_max_usage_bytes";

struct ShortJob {
  ShortJob() {
    set("", "cgroup.subtree_control", "+cpu +memory +pids");
    cgroups.make(name + "/container");
    set(name, "cgroup.subtree_control", "+cpu +memory +pids");
  }
  void set(const std::string& cgroup, const std::string& file, const std::string& value) const {
    write_existing_file(cgroups.path(cgroup, Controller::unified) + "/" + file, value);
  }
  /// The number after the first `key` in the file.
  double figure(const std::string& cgroup, const std::string& file, const std::string& key) const {
    const std::string text =
        read_file(cgroups.path(cgroup, Controller::unified) + "/" + file).or_throw();
    return std::stod(text.substr(text.find(key)).substr(key.size()));
  }
  /// Runs `job` and removes the cgroups, all while the daemon is stopped.
  Metrics after(Daemon& daemon, const std::function<void()>& job) const {
    daemon.scrape();
    ::kill(daemon.pid(), SIGSTOP);
    job();
    cgroups.remove(name);
    ::kill(daemon.pid(), SIGCONT);
    return daemon.scrape();
  }

  RealCgroups cgroups;
  std::string name = "libpod-" + std::string(64, 'a') + ".scope";
  std::string payload = name + "/container";
  Labels container{{"id", cgroups.id(name)}};
};

}  // namespace

TEST_CASE_METHOD(ShortJob, "a removed cgroup's CPU time has every CPU's, and its children's") {
  Daemon daemon({cgroups.only(), "--no-collector.perf"});
  double used = 0;
  const Metrics metrics = after(daemon, [&] {
    for (const int cpu : {0, 1}) {
      const Workload job(cgroups, payload);
      job.pin_to(cpu);
      job.spin(500ms);
      used += job.cpu_seconds();
    }
  });
  CHECK(metrics.value(kUsage, container) == Approx(used).epsilon(0.02));
  CHECK(metrics.value(kUsage, {{"id", cgroups.id(payload)}}) == metrics.value(kUsage, container));
  CHECK(metrics.value("container_cpu_user_seconds_total", container) +
            metrics.value("container_cpu_system_seconds_total", container) ==
        Approx(metrics.value(kUsage, container)).margin(2e-6));
  CHECK_FALSE(metrics.has("container_cpu_cfs_periods_total", container));
}

TEST_CASE_METHOD(ShortJob,
                 "a removed cgroup's CPU time has that of a child from before the daemon") {
  Workload(cgroups, payload).spin(300ms);
  cgroups.remove(payload);
  set(name, "cgroup.subtree_control", "-cpu -memory -pids");
  double used = figure(name, "cpu.stat", "usage_usec") / 1e6;
  Daemon daemon({cgroups.only(), "--no-collector.perf"});
  const Metrics metrics = after(daemon, [&] {
    const Workload job(cgroups, name);
    job.spin(500ms);
    used += job.cpu_seconds();
  });
  CHECK(metrics.value(kUsage, container) == Approx(used).epsilon(0.02));
}

TEST_CASE_METHOD(ShortJob, "a removed container's final counts are those of its files") {
  const std::string filter = GENERATE("--no-cgroup.containers-only", "--cgroup.containers-only");
  CAPTURE(filter);
  set(payload, "cpu.max", "25000 100000");
  set(payload, "pids.max", "1");
  Daemon daemon({cgroups.only(), filter, "--no-collector.perf"});
  std::map<std::string, double> expected;
  const Metrics metrics = after(daemon, [&] {
    {
      const Workload job(cgroups, payload);
      job.spin(100ms);
      job.touch(1024);
    }
    Process({"sh", "-c",
             "echo $$ >" + cgroups.path(payload, Controller::unified) + "/cgroup.procs; true &"})
        .wait();
    ::usleep(300'000);  // the last period ends, and then the figures stand still
    expected = {
        {kUsage, figure(name, "cpu.stat", "usage_usec") / 1e6},
        {"container_cpu_user_seconds_total", figure(name, "cpu.stat", "user_usec") / 1e6},
        {"container_cpu_cfs_periods_total", figure(payload, "cpu.stat", "nr_periods")},
        {"container_cpu_cfs_throttled_periods_total", figure(payload, "cpu.stat", "nr_throttled")},
        {"container_cpu_cfs_throttled_seconds_total",
         figure(payload, "cpu.stat", "throttled_usec") / 1e6},
        {"container_pids_events_max_total", figure(payload, "pids.events", "max")}};
    if (path_exists(cgroups.path(name, Controller::unified) + "/memory.peak"))  // Linux 5.19
      expected[kPeak] = figure(name, "memory.peak", "");
  });
  CHECK(metrics.value(kPeak, container) >= 1024 * 4096);
  for (const auto& [family, value] : expected) {
    CAPTURE(family);
    CHECK(value > 0);
    CHECK(metrics.value(family, container) == Approx(value).margin(2e-6));
  }
}

TEST_CASE_METHOD(ShortJob, "without BPF the final counts are read when the last task leaves") {
  Daemon daemon({cgroups.only(), "--no-collector.perf", "--no-cgroup.bpf"});
  CHECK(daemon.descriptors("bpf-prog") == 0);
  Workload(cgroups, payload).spin(100ms);
  ::usleep(100'000);  // the kernel delays a signal that closely follows another
  const double used = figure(name, "cpu.stat", "usage_usec") / 1e6;
  CHECK(after(daemon, [] {}).value(kUsage, container) == Approx(used).margin(2e-6));
}

}  // namespace cgmeter::test
