// What real workloads on one host can't be made to show. tests/system/test_why.py has the rest.
#include "metrics/verdict/verdict.h"

#include "daemon/why/names.h"
#include "daemon/why/report.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

using test::has_text;

/// Two readings ten seconds apart. The earlier has zeros for all that the later has.
class MadeUpNode {
 public:
  CgroupVitals& add(const std::string& id,
                    std::initializer_list<std::pair<CgroupVitals::Figure, double>> figures,
                    bool is_workload = true) {
    CgroupVitals& cgroup = later_.cgroups[id];
    cgroup.identity =
        std::make_shared<Identity>(Identity{.id = id, .workload = id.substr(id.rfind('/') + 1)});
    cgroup.is_workload = is_workload;
    for (const auto& [figure, value] : figures) cgroup.figures.at(figure) = value;
    return cgroup;
  }

  Verdict verdict_on(const std::string& id) const {
    Vitals earlier = later_;
    earlier.monotonic_time -= std::chrono::seconds(10);
    for (auto& [name, cgroup] : earlier.cgroups) {
      for (auto& figure : cgroup.figures) figure = figure ? std::optional(0.0) : std::nullopt;
      if (cgroup.waits) cgroup.waits->fill(0);
      cgroup.culprits.clear();
    }
    const std::vector<Verdict> verdicts = judge(earlier, later_);
    const auto found =
        std::ranges::find(verdicts, id, [](const Verdict& each) { return each.identity->id; });
    REQUIRE(found != verdicts.end());
    return *found;
  }

 private:
  Vitals later_{Reading()};
};

std::string reasons_in(const Verdict& verdict) {
  std::string names;
  for (const Holdup& holdup : verdict.holdups)
    names.append(names.empty() ? "" : " ").append(reason_name(holdup.reason));
  return names;
}

}  // namespace

TEST_CASE("lost work ranks before lost time, and that by its share") {
  MadeUpNode node;
  CgroupVitals& app = node.add("/app", {{CgroupVitals::cpu, 2},
                                        {CgroupVitals::io_pressure, 3},
                                        {CgroupVitals::oom_kills, 1},
                                        {CgroupVitals::refused_forks, 9}});
  app.waits = ByWaitCause<double>{};
  app.waits->of(WaitCause::neighbor) = 4.1;
  app.waits->of(WaitCause::own_limit) = 1;
  app.waits->of(WaitCause::system) = 0.1;
  app.culprits = {{"batch/encode", "/encode", 3.69}};
  const Verdict verdict = node.verdict_on("/app");
  CHECK(reasons_in(verdict) == "oom_kills process_limit neighbors io own_quota");
  CHECK(verdict.holdups.at(2).summary ==
        "It waited for a CPU behind other workloads 41% of the time, 90% of that behind "
        "batch/encode.");
}

TEST_CASE("reclaim under a parent's limit has those who share that limit as suspects") {
  MadeUpNode node;
  node.add("/pod", {{CgroupVitals::limit_hits, 50}, {CgroupVitals::memory_limit, 4e9}},
           /*is_workload=*/false);
  node.add("/pod/app", {{CgroupVitals::memory_pressure, 2}});
  node.add("/pod/cache", {{CgroupVitals::memory_usage, 1 << 30}});
  node.add("/podium", {{CgroupVitals::memory_usage, 1 << 30}});
  const Verdict verdict = node.verdict_on("/pod/app");
  REQUIRE(reasons_in(verdict) == "memory_reclaim");
  CHECK(verdict.holdups[0].evidence ==
        std::vector<std::string>{"/pod is at its memory limit.",
                                 "Suspects, as they hold the most of that memory: cache (1 GiB)."});
}

TEST_CASE("a sibling's hits of its own limit are not taken for the parent's") {
  MadeUpNode node;
  node.add("/slice",
           {{CgroupVitals::limit_hits, 50},
            {CgroupVitals::high_hits, 7},
            {CgroupVitals::memory_limit, 4e9}},
           /*is_workload=*/false);
  node.add("/slice/app", {{CgroupVitals::memory_pressure, 2}});
  for (const char* id : {"/slice/full", "/slice/full/child"})
    node.add(id, {{CgroupVitals::limit_hits, 50}, {CgroupVitals::high_hits, 7}});
  node.add("/unread/app", {{CgroupVitals::memory_pressure, 2}});
  CHECK_THAT(node.verdict_on("/slice/app").holdups.at(0).evidence.at(0),
             has_text("No limit above it"));
  CHECK_THAT(node.verdict_on("/unread/app").holdups.at(0).evidence.at(0), has_text("or the host"));
}

TEST_CASE("a wait of unknown cause is a holdup, and the time to wake a CPU a note") {
  MadeUpNode node;
  CgroupVitals& app = node.add("/app", {{CgroupVitals::cpu, 1}});
  app.waits = ByWaitCause<double>{};
  app.waits->of(WaitCause::unknown) = 6;
  app.waits->of(WaitCause::idle) = 2;
  const Verdict verdict = node.verdict_on("/app");
  CHECK(reasons_in(verdict) == "cpu_wait");
  CHECK_THAT(verdict.notes.at(0), has_text("20% of the time for an idle CPU"));
}

TEST_CASE("without BPF, a quota that many CPUs share hides no other wait") {
  MadeUpNode node;
  node.add("/app", {{CgroupVitals::cpu, 50},
                    {CgroupVitals::throttled, 11},
                    {CgroupVitals::period, 100'000},
                    {CgroupVitals::throttled_periods, 10},
                    {CgroupVitals::cpu_pressure, 5}});
  const Verdict verdict = node.verdict_on("/app");
  REQUIRE(reasons_in(verdict) == "cpu_wait own_quota");
  CHECK(verdict.holdups[1].share.value() == Approx(0.1));
}

TEST_CASE("what can't be seen is said, and IPC and top-down are added where they are counted") {
  MadeUpNode node;
  node.add("/app", {{CgroupVitals::cpu, 10}}).formulas = {
      {"instructions_per_cycle", 0.42}, {"topdown_backend_bound", 0.7}, {"topdown_retiring", 0.1}};
  const std::string text = format_why_text({10, 1, {node.verdict_on("/app")}});
  CHECK_THAT(text, has_text("Nothing that can be seen here held it back."));
  CHECK_THAT(text, has_text("Can't see how long it stalls on memory here."));
  CHECK_THAT(text, has_text("0.42 instructions a cycle"));
  CHECK_THAT(text, has_text("10% did useful work, 70% waited for data"));
}

TEST_CASE("a workload answers to the names that people use for it") {
  const Identity app{.id = "/kubepods/pod1/0123456789abcdef",
                     .container = "app",
                     .pod = "cart-0",
                     .pod_namespace = "shop",
                     .runtime_id = "0123456789abcdef",
                     .workload = "shop/cart-0/app"};
  for (const char* name : {"app", "cart-0", "shop/cart-0", "shop/*", "0123456789ab", "/kubepods/"})
    CHECK(names_workload(name, app));
  for (const char* name : {"ap", "shop", "0123", "/kube"}) CHECK_FALSE(names_workload(name, app));
}

}  // namespace cgmeter
