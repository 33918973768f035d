// The real binary on real cgroups, with each backend, against getrusage().
#include <sys/stat.h>

#include <thread>

#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/stolen_time.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kCpuUsage = "container_cpu_usage_seconds_total";

/// Returns once the cgroup is being counted.
Metrics counting(Daemon& daemon, const std::string& id) {
  REQUIRE(eventually([&] { return daemon.scrape().counts(id, "page-faults"); }));
  return daemon.scrape();
}

/// Within 3%, plus `slack`; from above only where the backend can be held to that.
void check_count(const std::string& backend, double count, double expected, double slack = 0) {
  CHECK(expected > 0);
  CHECK(count >= 0.97 * expected);
  if (counts_nothing_foreign(backend)) CHECK(count <= 1.03 * expected + slack);
}

}  // namespace

TEST_CASE("page faults and CPU time follow getrusage, for a cgroup that was idle at the start",
          "[layout]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, cgroups.only()});
  const Metrics idle = daemon.scrape();
  CHECK(idle.count(id, "cpu-clock") == 0);
  CHECK(idle.ratio(id, "cpu-clock") == 0);

  const Workload work(cgroups, "work");
  const StolenTime stolen;
  const Workload::Usage faulting = work.touch(5000);
  daemon.scrape();
  const Workload::Usage spinning = work.spin(400ms);
  const Metrics busy = daemon.scrape();

  const double cpu = faulting.cpu_seconds + spinning.cpu_seconds;
  check_count(backend, busy.count(id, "page-faults"), faulting.page_faults + spinning.page_faults);
  check_count(backend, busy.count(id, "cpu-clock") / 1e9, cpu, stolen.seconds());
  CHECK(busy.ratio(id, "cpu-clock") == 1);
  CHECK(busy.value(kCpuUsage, {{"id", id}}) == Approx(cpu).epsilon(0.03));
  const double user = busy.value("container_cpu_user_seconds_total", {{"id", id}});
  const double system = busy.value("container_cpu_system_seconds_total", {{"id", id}});
  CHECK(user + system == Approx(cpu).epsilon(0.1));  // v1 has these in ticks
  CHECK(user > system);
}

TEST_CASE("CPU time stands still while a workload is blocked on a socket") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, cgroups.only()});
  const Workload work(cgroups, "work");
  work.spin(50ms);
  std::this_thread::sleep_for(50ms);  // it is asleep a moment before it is off the CPU
  const Metrics before = daemon.scrape();
  CHECK(before.value(kCpuUsage, {{"id", id}}) >= 0.05);
  CHECK(before.count(id, "cpu-clock") >= 0.97 * 50e6);
  for (int i = 0; i < 20; ++i) {
    std::this_thread::sleep_for(5ms);
    const Metrics now = daemon.scrape();
    REQUIRE(now.count(id, "cpu-clock") == before.count(id, "cpu-clock"));
    for (const char* family :
         {kCpuUsage, "container_cpu_user_seconds_total", "container_cpu_system_seconds_total"}) {
      REQUIRE(now.value(family, {{"id", id}}) == before.value(family, {{"id", id}}));
    }
  }
}

TEST_CASE("a task that never leaves its CPU is counted all the same") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, cgroups.only()});
  const Workload work(cgroups, "work");
  const StolenTime stolen;
  work.spin_forever();
  REQUIRE(eventually([&] { return daemon.scrape().value(kCpuUsage, {{"id", id}}) > 0.3; }));
  const double before = daemon.scrape().value(kCpuUsage, {{"id", id}});
  const double clock = daemon.scrape().count(id, "cpu-clock") / 1e9;
  const double after = daemon.scrape().value(kCpuUsage, {{"id", id}});
  check_count(backend, clock, before, 1.03 * (after - before) + stolen.seconds());
}

TEST_CASE("a parent includes descendants that are deep, filtered out or gone", "[layout]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string deep = "top/1/2/3/4/5/6/7/8/9/10/11/12";
  cgroups.make(deep);
  cgroups.make("top/hidden");
  Daemon daemon({backend_flag, cgroups.only(), "--cgroup.exclude=.*/hidden"});
  double faults = Workload(cgroups, deep).touch(2000).page_faults;
  faults += Workload(cgroups, "top/hidden").touch(1000).page_faults;
  const Metrics before = daemon.scrape();
  check_count(backend, before.count(cgroups.id("top"), "page-faults"), faults);
  CHECK_FALSE(before.counts(cgroups.id("top/hidden"), "page-faults"));

  cgroups.remove("top/1");
  cgroups.remove("top/hidden");
  check_count(backend, daemon.scrape().count(cgroups.id("top"), "page-faults"), faults);
}

TEST_CASE("a removed cgroup keeps only its final counts, and a reused path continues them",
          "[layout]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  Daemon daemon({backend_flag, cgroups.only()});
  const std::string id = cgroups.make("job");
  counting(daemon, id);
  const double faults = Workload(cgroups, "job").touch(2000).page_faults;
  cgroups.remove("job");

  const Metrics lingering = daemon.scrape();
  check_count(backend, lingering.count(id, "page-faults"), faults);
  for (const Series& series : lingering.all()) {
    if (!series.labels.contains("id") || series.labels.at("id") != id) continue;
    CAPTURE(series.name);
    CHECK_THAT(series.name, Catch::Matches("container_((perf|cpu|fs|blkio|pids|oom)_.*_total|"
                                           "memory_max_usage_bytes|last_seen)"));
  }

  cgroups.make("job");
  CHECK(counting(daemon, id).count(id, "page-faults") == lingering.count(id, "page-faults"));
}

TEST_CASE("12 runs of a job on one path add up, with or without a scrape after each", "[layout]") {
  FOR_EACH_BACKEND();
  const bool scrapes_each = GENERATE(true, false);
  const RealCgroups cgroups;
  const std::string id = cgroups.id("timer.service");
  Daemon daemon({backend_flag, cgroups.only(), "--perf.events=page-faults"});
  const size_t descriptors = daemon.perf_descriptors();
  const auto has_seen = [&](bool exists) {  // the page's findings are not a reading
    return daemon.get("/page/status.json").status == 200 &&
           (backend == "bpf" || (daemon.perf_descriptors() > descriptors) == exists);
  };
  double faults = 0;
  for (int run = 0; run < 12; ++run) {
    cgroups.make("timer.service");
    REQUIRE(eventually([&] { return has_seen(true); }));
    faults += Workload(cgroups, "timer.service").touch(2000).page_faults;
    cgroups.remove("timer.service");
    REQUIRE(eventually([&] { return has_seen(false); }));
    if (scrapes_each) check_count(backend, daemon.scrape().count(id, "page-faults"), faults);
  }
  check_count(backend, daemon.scrape().count(id, "page-faults"), faults);
}

TEST_CASE("a cgroup that another hierarchy keeps alive has the counts of each perf_event directory",
          "[layout]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("job");
  const std::string directory = cgroups.path("job", Controller::perf_event);
  Daemon daemon({backend_flag, cgroups.only(), "--perf.events=page-faults"});
  const size_t descriptors = daemon.perf_descriptors();
  const auto has_seen = [&](bool exists) {  // the page's findings are not a reading
    return daemon.get("/page/status.json").status == 200 &&
           (backend == "bpf" || (daemon.perf_descriptors() == descriptors) == exists);
  };
  double faults = 0;
  for (int run = 0; run < 3; ++run) {  // on pure v2 this is a reused path
    faults += Workload(cgroups, "job").touch(2000).page_faults;
    REQUIRE(eventually([&] { return ::rmdir(directory.c_str()) == 0; }));
    REQUIRE(eventually([&] { return has_seen(false); }));
    REQUIRE(::mkdir(directory.c_str(), 0755) == 0);
    REQUIRE(eventually([&] { return has_seen(true); }));
  }
  check_count(backend, daemon.scrape().count(id, "page-faults"), faults);
}

TEST_CASE("final counts go when their stay is over") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("job");
  Daemon daemon({backend_flag, cgroups.only(), "--cgroup.linger=200ms"});
  CHECK(daemon.scrape().counts(id, "page-faults"));
  cgroups.remove("job");
  CHECK(eventually([&] { return !daemon.scrape().counts(id, "page-faults"); }));
}

TEST_CASE("a reload that reorders the events gives none the counts of another") {
  FOR_EACH_BACKEND();
  const TempDir files;
  const auto configure = [&](const std::string& events) {
    return files.write("c.json", R"({"perf.events": ")" + events + R"("})");
  };
  Daemon daemon({backend_flag, "--cgroup.include=/", "-enable_metrics=perf_event", "--config.file",
                 configure("cpu-clock,emulation-faults")});
  for (int i = 0; i < 10; ++i) {
    configure(i % 2 == 0 ? "emulation-faults,cpu-clock" : "cpu-clock,emulation-faults");
    daemon.reload();
  }
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count("/", "cpu-clock") > 0);
  CHECK(metrics.count("/", "emulation-faults") == 0);
}

TEST_CASE("SIGHUP reloads events and filters, and totals go on") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  const std::string other = cgroups.make("other");
  const TempDir files;
  const std::string path =
      files.write("c.json", R"({"perf.events": "page-faults,cs", "cgroup.exclude": ".*/other"})");
  Daemon daemon({backend_flag, cgroups.only(), "--config.file", path});
  const Workload work(cgroups, "work");
  const double first = work.touch(2000).page_faults;

  files.write("c.json", R"({"perf.events": "minor-faults,page-faults,cpu-clock"})");
  daemon.reload();
  REQUIRE(eventually([&] { return daemon.scrape().counts(id, "minor-faults"); }));
  counting(daemon, other);
  double later = work.touch(1000).page_faults;

  files.write("c.json", R"({"perf.events": "page-fautls"})");
  daemon.reload();
  CHECK_THAT(daemon.log(),
             has_text("keeping the old settings") && has_text("did you mean 'page-faults'?"));
  later += work.touch(1000).page_faults;

  const Metrics metrics = daemon.scrape();
  check_count(backend, metrics.count(id, "page-faults"), first + later);
  check_count(backend, metrics.count(id, "minor-faults"), later);
  CHECK_FALSE(metrics.counts(id, "cs"));
}

}  // namespace cgmeter::test
