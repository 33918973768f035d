// Debian's Prometheus as the judge.
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "daemon/http/server/listener.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/stolen_time.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

int free_loopback_port() {
  const std::string address = listen_on("127.0.0.1:0").or_throw().address;
  return std::stoi(address.substr(address.find(':') + 1));
}

class Prometheus {
 public:
  explicit Prometheus(int target_port)
      : files_({{"prometheus.yml", fmt::format(R"(
global: {{scrape_interval: 500ms, scrape_timeout: 500ms}}
scrape_configs: [{{job_name: cgmeter, static_configs: [{{targets: ["127.0.0.1:{}"]}}]}}]
)",
                                               target_port)}}),
        process_({"prometheus", "--config.file=" + files_ / "prometheus.yml",
                  "--storage.tsdb.path=" + files_ / "data",
                  fmt::format("--web.listen-address=127.0.0.1:{}", port_)}) {}

  /// The first value of an instant query.
  std::optional<double> query(const std::string& expression) const {
    std::string path = "/api/v1/query?query=";
    for (const char c : expression) path += fmt::format("%{:02x}", static_cast<unsigned char>(c));
    const HttpReply reply = http_get("127.0.0.1", port_, path);
    if (reply.status != 200) return std::nullopt;
    const nlohmann::json result = nlohmann::json::parse(reply.body).at("data").at("result");
    if (result.empty()) return std::nullopt;
    return std::stod(result.at(0).at("value").at(1).get<std::string>());
  }

  /// Waits for a sample of `series` that is taken from now on, and returns its time in seconds.
  double next_sample_time(const std::string& series) const {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    double time = 0;
    REQUIRE(eventually([&] {
      time = query("timestamp(" + series + ")").value_or(0);
      return time > now.count();
    }));
    return time;
  }

 private:
  int port_ = free_loopback_port();
  TempDir files_;
  Process process_;
};

}  // namespace

TEST_CASE("Prometheus gets a cgroup's rate within 3% plus stolen time, and drops a removed one",
          "[prometheus]") {
  NEEDS(is_root(), "root");
  NEEDS(has_program("prometheus"), "the prometheus package");
  const RealCgroups cgroups;
  const std::string id = cgroups.make("busy");
  cgroups.make("odd \"name\\\xFF");
  const Daemon daemon({"--perf.backend=cgroup", cgroups.only()});
  const Prometheus prometheus(daemon.port());
  const std::string usage = fmt::format(R"(container_cpu_usage_seconds_total{{id="{}"}})", id);
  const std::string clock =
      fmt::format(R"(container_perf_events_total{{id="{}",event="cpu-clock"}})", id);
  {
    // The range runs from a sample before the work to one after it. So it holds just the CPU time
    // that the workload reports, however a busy machine spreads that out.
    const Workload work(cgroups, "busy");
    work.spin(200ms);  // in the totals, but not in the range
    const double first = prometheus.next_sample_time(usage);
    const StolenTime stolen;
    const double cpu_seconds = work.bursts(100, 20ms, 1ms).cpu_seconds;
    const double most_stolen = stolen.seconds();
    const double last = prometheus.next_sample_time(usage);

    const double seconds = last - first;
    const auto rate = [&](const std::string& series) {
      // Prometheus 3 leaves out a sample at the very start of a range.
      const auto range = std::lround(1000 * seconds) + 2;
      return prometheus.query(fmt::format("rate({}[{}ms] @ {:.3f})", series, range, last)).value();
    };
    const double truth = cpu_seconds / seconds;
    CHECK(rate(usage) == Approx(truth).epsilon(0.03));
    CHECK(rate(clock) / 1e9 >= 0.97 * truth);
    CHECK(rate(clock) / 1e9 <= 1.03 * truth + most_stolen / seconds);
  }
  CHECK(prometheus.query("resets(" + clock + "[10m])") == 0);
  CHECK(eventually([&] { return prometheus.query("count(container_start_time_seconds)") == 3; }));

  cgroups.remove("busy");
  CHECK(eventually([&] { return prometheus.query("count(container_start_time_seconds)") == 2; }));
  CHECK(prometheus.query(clock));  // its counters linger
}

TEST_CASE("promtool objects only to names that cAdvisor gave", "[prometheus]") {
  NEEDS(has_program("promtool"), "the prometheus package");
  const Daemon daemon({"-disable_metrics=", "--perf.groups=scheduler"});
  const TempDir files;
  const std::string body = daemon.get("/metrics").body;
  REQUIRE(Metrics(body).has("container_cpu_usage_seconds_total"));  // nothing would pass too
  const std::string scrape = files.write("scrape", body);
  Process promtool({"promtool", "check", "metrics"},
                   [&] { ::dup2(open_at(AT_FDCWD, scrape.c_str()).get(), STDIN_FILENO); });
  const int status = promtool.wait();
  const std::vector<std::string> inherited =
      split_list(read_file(fixture("names-from-cadvisor.txt")).or_throw(), '\n');
  const std::vector<std::string> complaints = split_list(promtool.output(), '\n');
  CHECK(status == (complaints.empty() ? 0 : 3));  // 3: it parsed, and the linter had remarks
  for (const std::string& complaint : complaints) {
    CAPTURE(complaint);
    CHECK(std::count(inherited.begin(), inherited.end(),
                     complaint.substr(0, complaint.find(' '))) == 1);
  }
}

}  // namespace cgmeter::test
