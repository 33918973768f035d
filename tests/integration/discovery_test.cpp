#include <sys/resource.h>

#include <csignal>
#include <ctime>
#include <set>
#include <thread>

#include "base/files.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

constexpr const char* kStartTime = "container_start_time_seconds";

std::set<std::string> ids_in(const Metrics& metrics) {
  std::set<std::string> ids;
  for (const Series& series : metrics.select(kStartTime)) ids.insert(series.labels.at("id"));
  return ids;
}

size_t online_cpus() {
  return static_cast<size_t>(::sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

TEST_CASE("counters open and close with their cgroups, without a scrape", "[layout]") {
  NEEDS(is_root(), "root");
  const RealCgroups cgroups;
  Daemon daemon({"--perf.backend=cgroup", "--perf.events=page-faults", cgroups.only()});
  const size_t baseline = daemon.perf_descriptors();
  const std::string id = cgroups.make("a/b/c/d");
  REQUIRE(eventually([&] { return daemon.perf_descriptors() == baseline + 4 * online_cpus(); }));
  daemon.scrape();  // the last of them may be open and not yet started
  const double faults = Workload(cgroups, "a/b/c/d").touch(1000).page_faults;
  cgroups.remove("a");
  CHECK(eventually([&] { return daemon.perf_descriptors() == baseline; }));
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count(id, "page-faults") == Approx(faults).epsilon(0.03));
  CHECK(ids_in(metrics) == std::set{cgroups.id()});
}

TEST_CASE("descriptors return to the baseline after 1,000 cgroups come and go", "[long]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  Daemon daemon({backend_flag, cgroups.only(), "--cgroup.linger=0", "--no-cgroup.bpf-reads"});
  daemon.scrape();
  const auto held = [&] {
    return daemon.descriptors("[perf_event]") + daemon.descriptors(".stat") +
           daemon.descriptors(".pressure");
  };
  const size_t baseline = held();
  const size_t all_at_first = daemon.descriptors();
  for (int i = 0; i < 1000; ++i) {
    cgroups.make("batch/" + std::to_string(i));
    if (i % 3 == 0) cgroups.remove("batch/" + std::to_string(i));  // while it is being set up
  }
  CHECK(ids_in(daemon.scrape()).size() == 2 + 666);
  // No file is kept while such churn has the subtree muted.
  CHECK(eventually([&] {
    daemon.scrape();
    return held() > baseline;
  }));
  cgroups.remove("batch");
  CHECK(eventually([&] { return held() <= baseline && daemon.descriptors() <= all_at_first; }));
  const Metrics metrics = daemon.scrape();
  CHECK(ids_in(metrics).size() == 1);
  CHECK_FALSE(metrics.has("cgmeter_errors_total", {{"reason", "perf_open"}}));
}

TEST_CASE("statistics and scrapes work with few descriptors") {
  NEEDS(is_root(), "root");
  const RealCgroups cgroups;
  for (int i = 0; i < 100; ++i) cgroups.make(std::to_string(i));
  const rlim_t most = GENERATE(128U, 256U);  // the second leaves some for perf events
  Daemon daemon({"--perf.backend=cgroup", cgroups.only()}, [most] {
    const rlimit limit{64, most};
    ::setrlimit(RLIMIT_NOFILE, &limit);
  });
  daemon.scrape();
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.value("process_max_fds") == static_cast<double>(most));
  CHECK(metrics.select("container_cpu_usage_seconds_total").size() == 101);
  const auto counted = static_cast<double>(
      metrics.select("container_perf_events_total", {{"event", "cpu-clock"}}).size());
  CHECK(counted < 101);
  CHECK(metrics.value("cgmeter_cgroups_skipped", {{"reason", "descriptors"}}) == 101 - counted);
  CHECK_FALSE(metrics.has("cgmeter_errors_total", {{"reason", "cgroup_read"}}));
  CHECK(occurrences(daemon.log(), "too few descriptors") == 1);
}

TEST_CASE("no cgroup name breaks a scrape or collides with another") {
  NEEDS(is_root(), "root");
  const RealCgroups cgroups;
  const std::vector<std::string> names{"quo\"te",     "back\\slash", "back\\\\slash", "a\\nb",
                                       "x\"} 1 #",    "bad\xFF",     "bad\xFE",       "bad\uFFFDFF",
                                       "caf\xC3\xA9", "esc\x1B[2J"};
  for (const std::string& name : names) cgroups.make(name);
  Daemon daemon({cgroups.only()});
  const std::set<std::string> ids = ids_in(daemon.scrape());
  CHECK(ids.size() == names.size() + 1);
  for (const char* valid : {"quo\"te", "back\\slash", "a\\nb", "caf\xC3\xA9"})
    CHECK(ids.contains(cgroups.id(valid)));
  CHECK(ids.contains(cgroups.id("bad\uFFFDFE")));
}

TEST_CASE("the start time is when the cgroup was made, and last seen is now") {
  NEEDS(is_root(), "root");
  const auto now = [] { return static_cast<double>(std::time(nullptr)); };
  const double before = now();
  const RealCgroups cgroups;
  Daemon daemon({cgroups.only()});
  const Metrics metrics = daemon.scrape();
  for (const char* family : {kStartTime, "container_last_seen"}) {
    CHECK(metrics.value(family) >= before - 1);
    CHECK(metrics.value(family) <= now() + 1);
  }
}

TEST_CASE("v1, v2 and hybrid trees are found in plain directories, and filtered") {
  const auto [layout, marker, first, second] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"v2", "cgroup.controllers", ".", "."},
          {"v1", "memory/tasks", "cpu,cpuacct", "memory"},
          {"hybrid", "unified/cgroup.controllers", "cpu,cpuacct", "unified"},
      }));
  const TempDir tree({{marker, ""}});
  for (const char* name : {"/a/x", "/a/skip", "/b", "/a/dev.mount"})
    tree.make_directory(first + name);
  tree.make_directory(second + "/a/y");
  Daemon daemon(
      {"--path.cgroupfs", tree.path(), "--cgroup.include=/|/a.*", "--cgroup.exclude=.*/skip"});
  CHECK_THAT(daemon.log(), has_text("on cgroup " + layout) && has_text("perf backend: none"));
  CHECK(ids_in(daemon.scrape()) == std::set<std::string>{"/", "/a", "/a/x", "/a/y"});

  tree.make_directory(second + "/a/new/deeper");
  tree.remove(first + "/a/x");
  CHECK(ids_in(daemon.scrape()) ==
        std::set<std::string>{"/", "/a", "/a/new", "/a/new/deeper", "/a/y"});
}

TEST_CASE("after inotify overflows, it warns once and finds everything", "[long]") {
  const auto queue = read_number("/proc/sys/fs/inotify/max_queued_events").value();
  SKIP_UNLESS(queue <= 100'000, "inotify's queue is too long to fill");
  const TempDir tree({{"cgroup.controllers", ""}, {"old/cpu.stat", ""}});
  Daemon daemon({"--path.cgroupfs", tree.path()});
  for (const char* name : {"first", "second"}) {
    ::kill(daemon.pid(), SIGSTOP);
    for (uint64_t i = 0; i <= queue; ++i)
      write_existing_file(tree / (i % 2 == 0 ? "cgroup.controllers" : "old/cpu.stat"), "\n");
    tree.make_directory(name);
    ::kill(daemon.pid(), SIGCONT);
    CHECK(ids_in(daemon.scrape()).contains(std::string("/") + name));
  }
  CHECK(daemon.scrape().value("cgmeter_errors_total", {{"reason", "discovery"}}) == 2);
  CHECK(occurrences(daemon.log(), "overflowed") == 1);
}

TEST_CASE("a new cgroup's events take the descriptors of a few kept files, not of all") {
  NEEDS(is_root(), "root");
  const RealCgroups cgroups;
  for (int i = 0; i < 200; ++i) cgroups.make(std::to_string(i));
  const auto cpus = std::thread::hardware_concurrency();
  const rlimit limit{400 + 210 * cpus, 400 + 210 * cpus};
  Daemon daemon(
      {"--perf.backend=cgroup", "--perf.events=cs", "--no-cgroup.bpf-reads", cgroups.only()},
      [&] { ::setrlimit(RLIMIT_NOFILE, &limit); });
  const double kept = daemon.scrape().value("cgmeter_kept_files");
  REQUIRE(kept > 50);
  REQUIRE(kept < 400);  // so it has run out
  const size_t events = daemon.perf_descriptors();
  const size_t all = daemon.descriptors();
  cgroups.make("new");
  REQUIRE(eventually([&] { return daemon.perf_descriptors() == events + cpus; }));
  CHECK(daemon.descriptors() + 30 > all);
}

}  // namespace cgmeter::test
