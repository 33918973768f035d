#include <sys/socket.h>
#include <zlib.h>

#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "collectors/perf/host/topology.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/real_cgroups.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

/// A cgroup tree in plain directories, for tests that need no root.
struct PlainTree {
  explicit PlainTree(int cgroups) : directory({{"cgroup.controllers", ""}}) {
    for (int i = 0; i < cgroups; ++i)
      directory.write(std::to_string(i) + "/cpu.stat", "usage_usec 1500000\n");
  }
  std::string flag() const { return "--path.cgroupfs=" + directory.path(); }

  TempDir directory;
};

std::string gunzip(const std::string& compressed) {
  const TempDir files;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      ::gzopen(files.write("gz", compressed).c_str(), "rb"), ::gzclose);
  std::string text(size_t{16} << 20, '\0');
  const int size = ::gzread(file.get(), text.data(), static_cast<unsigned>(text.size()));
  int error = Z_OK;
  ::gzerror(file.get(), &error);
  REQUIRE(error == Z_OK);
  REQUIRE(::gzdirect(file.get()) == 0);
  text.resize(static_cast<size_t>(size));
  return text;
}

/// How often any thread has been given a CPU. Nothing unless all are asleep.
std::optional<uint64_t> times_scheduled(pid_t pid) {
  const std::string tasks = fmt::format("/proc/{}/task", pid);
  uint64_t total = 0;
  for (const std::string& task : list_directory(tasks).or_throw()) {
    const auto status = read_file(fmt::format("{}/{}/status", tasks, task));
    if (!status || status->find("State:\tS") == std::string::npos) return std::nullopt;
    for (const std::string& line : split_list(*status, '\n')) {
      if (line.find("ctxt_switches:") != std::string::npos)
        total += std::stoull(line.substr(line.find(':') + 1));
    }
  }
  return total;
}

}  // namespace

TEST_CASE("metrics are served as text, plain or gzipped, beside the probes", "[any-kernel]") {
  const PlainTree tree(500);
  const Daemon daemon({tree.flag(), "--web.telemetry-path=/m"});
  const HttpReply plain = daemon.get("/m");
  CHECK_THAT(plain.head,
             has_text("Content-Type: text/plain; version=0.0.4") && !has_text("Content-Encoding"));
  CHECK_THAT(plain.head, !has_text("Content-Length"));  // it is streamed
  const HttpReply gzipped = daemon.get("/m", "Accept-Encoding: gzip\r\n");
  CHECK_THAT(gzipped.head, has_text("Content-Encoding: gzip"));
  CHECK(gzipped.body.size() < plain.body.size() / 4);

  for (const Metrics& metrics : {Metrics(plain.body), Metrics(gunzip(gzipped.body))}) {
    CHECK(metrics.value("container_cpu_usage_seconds_total", {{"id", "/499"}}) == 1.5);
    CHECK(metrics.value("cgmeter_cgroups_tracked") == 501);
    CHECK(metrics.value("cgmeter_build_info", {{"version", std::string(version())}}) == 1);
    CHECK(metrics.value("cgmeter_collector_success", {{"collector", "cpu"}}) == 1);
    CHECK(metrics.value("process_open_fds") == Approx(daemon.descriptors()).margin(4));
  }
  CHECK(daemon.get("/healthz").body == "ok");
  CHECK(daemon.get("/readyz").status == 200);
  CHECK(daemon.get("/metrics").status == 404);
}

TEST_CASE("one address serves IPv4 and IPv6") {
  const PlainTree tree(1);
  const auto interfaces = read_file("/proc/net/if_inet6");
  SKIP_UNLESS(interfaces && interfaces->find(" lo") != std::string::npos, "loopback has no IPv6");
  const Daemon daemon({tree.flag(), "--web.listen-address=:0"});
  CHECK(http_get("127.0.0.1", daemon.port(), "/metrics").status == 200);
  CHECK(http_get("::1", daemon.port(), "/metrics").status == 200);
  const Daemon only_six({tree.flag(), "--web.listen-address=[::1]:0"});
  CHECK(http_get("::1", only_six.port(), "/healthz").status == 200);
}

TEST_CASE("scrapes that overlap share one reading", "[any-kernel]") {
  const PlainTree tree(1000);
  Daemon daemon({tree.flag()});
  ::kill(daemon.pid(), SIGSTOP);
  std::vector<Fd> scrapes;
  while (scrapes.size() < 5) scrapes.push_back(send_get("127.0.0.1", daemon.port(), "/metrics"));
  ::kill(daemon.pid(), SIGCONT);
  std::map<double, std::string> body_by_reading;
  for (const Fd& scrape : scrapes) {
    const std::string body = receive_reply(scrape).body;
    const double reading = Metrics(body).value("cgmeter_readings_total");
    CHECK((body_by_reading.emplace(reading, body).first->second == body));
  }
  CHECK(body_by_reading.size() < scrapes.size());
  CHECK(daemon.scrape().value("cgmeter_readings_total") == body_by_reading.rbegin()->first + 1);
}

TEST_CASE("with no scrapes and no changes, it sleeps", "[idle]") {
  const PlainTree tree(30);
  Daemon daemon({tree.flag()});
  daemon.scrape();
  // The scrape's connection and threads end a moment after its reply.
  std::optional<uint64_t> settled;
  REQUIRE(eventually([&] {
    settled = times_scheduled(daemon.pid());
    std::this_thread::sleep_for(100ms);
    return settled && times_scheduled(daemon.pid()) == settled;
  }));
  CHECK(*settled > 0);
  std::this_thread::sleep_for(2s);
  CHECK(times_scheduled(daemon.pid()) == settled);
}

TEST_CASE("SIGTERM ends it cleanly, also with a scrape under way", "[any-kernel]") {
  const PlainTree tree(1000);
  Fd unread;
  std::string log;
  {
    const Daemon daemon({tree.flag(), "--log.format=json"});
    unread = send_get("127.0.0.1", daemon.port(), "/metrics");
    log = daemon.log();
  }
  CHECK(log.starts_with(R"({"time":")"));
  CHECK_THAT(log, has_text(R"("level":"info","msg":"ready, with 1001 cgroups"})"));
}

TEST_CASE("a bad start gives one line and the right status") {
  const PlainTree tree(1);
  const Daemon daemon({tree.flag()});
  const TempDir files({{"broken.json", "{\n,"}, {"empty/file", ""}});
  const std::string taken = fmt::format("127.0.0.1:{}", daemon.port());
  struct Case {
    std::string argument;
    int status;
    std::string message;
  };
  for (const Case& bad : std::vector<Case>{
           {"--perf.evnts=cs", 2, "did you mean '--perf.events'?"},
           {"--perf.events=cylces", 2, "event 'cylces': no such event; did you mean 'cycles'?"},
           {"--perf.events=a\nb", 2, "event 'a\\x0ab'"},
           {"--config.file=" + files / "broken.json", 2,
            "broken.json: broken JSON: parse error at line 2"},
           {"--path.cgroupfs=" + files / "empty", 1, "no cgroup hierarchy under"},
           {"--web.listen-address=" + taken, 1, taken + ": Address already in use"}}) {
    Process process(cgmeter_command({"--web.listen-address=127.0.0.1:0", bad.argument}));
    CHECK(process.wait() == bad.status);
    CHECK_THAT(process.output(), has_text(bad.message));
    CHECK(occurrences(process.output(), "\n") == 1);
  }
}

TEST_CASE("--help and --version") {
  Process help(cgmeter_command({"--help"}));
  CHECK(help.wait() == 0);
  CHECK_THAT(help.output(), has_text("--cgroup.linger DURATION") && has_text("cgmeter events"));
  const size_t first_flag = help.output().find("\n  -");
  CHECK(help.output().find("\n  cgmeter why ") < first_flag);
  CHECK(occurrences(help.output().substr(0, first_flag), "\n  $ sudo cgmeter") == 3);
  CHECK_THAT(help.output(), has_text("\nPerf counters:\n  --perf.events"));
  Process said(cgmeter_command({"--version"}));
  CHECK(said.wait() == 0);
  CHECK(said.output() == fmt::format("cgmeter {}\n", version()));
}

TEST_CASE("without permission it says so once, with the remedy, and serves the rest") {
  NEEDS(is_root(), "root");
  SKIP_UNLESS(read_number("/proc/sys/kernel/perf_event_paranoid").value_or(0) > 0,
              "anyone may count here");
  const RealCgroups cgroups;
  Daemon daemon({cgroups.only()}, [] { limit_capabilities({}); });
  cgroups.make("later");
  daemon.scrape();
  const Metrics metrics = daemon.scrape();
  CHECK_FALSE(metrics.has("container_perf_events_total"));
  CHECK(metrics.select("container_cpu_usage_seconds_total").size() == 2);
  const size_t for_final_counts = occurrences(daemon.log(), "may leave no final counts");
  CHECK(for_final_counts == 1);
  const size_t for_scheduler = occurrences(daemon.log(), "no series of contention, peaks");
  CHECK(for_scheduler <= 1);
  const size_t for_blocking = occurrences(daemon.log(), "no series of blocking");
  CHECK(for_blocking == for_scheduler);
  const size_t for_reads = occurrences(daemon.log(), "all statistics come from files");
  CHECK(for_reads <= 1);
  CHECK(occurrences(daemon.log(), "CAP_PERFMON") ==
        1 + for_final_counts + for_scheduler + for_blocking + for_reads);
}

TEST_CASE("hardware events are counted, or their absence is explained once") {
  NEEDS(is_root(), "root");
  Daemon daemon({"--cgroup.include=/"});
  daemon.scrape();
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count("/", "cpu-clock") > 0);
  CHECK(occurrences(daemon.log(), "not counting cycles") ==
        (metrics.counts("/", "cycles") ? 0 : 1));
  if (Topology::read("/sys")->core_pmus().empty())
    CHECK_THAT(daemon.log(), has_text("virtual PMU"));

  Process events(cgmeter_command({"events"}));
  CHECK(events.wait() == 0);
  CHECK_THAT(events.output(), has_text("\npage-faults ") && has_text("\nscheduler "));
  CHECK(occurrences(events.output(), "\ncycles ") == (metrics.counts("/", "cycles") ? 1 : 0));
}

}  // namespace cgmeter::test
