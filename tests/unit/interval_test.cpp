// The rules for subtracting two readings, and the rates that the page shows.
#include "metrics/interval/history.h"
#include "metrics/interval/rates.h"
#include "tests/support/catch.h"
#include "tests/support/made_up_node.h"

namespace cgmeter::test {

TEST_CASE("a successor's counters go on, or start from 0, as their origin says") {
  MadeUpNode node;
  MadeUpNode::Cgroup& app = node.add(
      "/app", {{&kCpuUsage, 7, {}, 5}, {&kOomKills, 3, {}, 2}, {&kSentBytes, 900, {}, 800}});
  CHECK(node.cgroup("/app").increase(kCpuUsage) == 2);

  app.restarts = true;
  CHECK(node.cgroup("/app").increase(kCpuUsage) == 7);
  CHECK(node.cgroup("/app").increase(kOomKills) == 1);    // which spans restarts
  CHECK_FALSE(node.cgroup("/app").increase(kSentBytes));  // the namespace may be older

  app.carries_totals = true;
  CHECK(node.cgroup("/app").increase(kCpuUsage) == 2);

  app.is_in_earlier = false;  // as when its predecessor has lingered out
  CHECK(node.cgroup("/app").increase(kCpuUsage) == 2);

  app.restarts = false;  // as when a reload has only just selected the cgroup
  CHECK_FALSE(node.cgroup("/app").has_baseline());
  CHECK_FALSE(node.cgroup("/app").increase(kCpuUsage));
}

TEST_CASE("a counter that fell was reset, and one that was absent is unknown") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUser, 3, {}, 50},
                    {&kCfsThrottled, 40, {}, std::nullopt},
                    {&kDiskBytesRead, 512, {{"device", "/dev/sda"}}, std::nullopt}});
  CHECK(node.cgroup("/app").increase(kCpuUser) == 3);
  CHECK_FALSE(node.cgroup("/app").increase(kCfsThrottled));
  CHECK_FALSE(node.cgroup("/app").increase(kIoPressure));
  CHECK(node.cgroup("/app").increase(kDiskBytesRead) == 512);  // a disk is listed once it is used
  node.collector_fails_earlier = true;
  CHECK_FALSE(node.cgroup("/app").increase(kDiskBytesRead));
}

TEST_CASE("stacked disks and interfaces count their bytes once") {
  using Bytes = std::map<std::string, double>;
  const auto [by_device, expected] = GENERATE(table<Bytes, double>({
      {{{"/dev/sda", 100}, {"/dev/nvme0n1", 50}}, 150},
      {{{"/dev/sda", 100}, {"/dev/nvme0n1", 50}, {"/dev/dm-0", 0}}, 150},
      {{{"/dev/sda", 100}, {"/dev/dm-0", 100}, {"/dev/dm-1", 100}}, 100},  // LVM on LUKS
      {{{"/dev/sda", 100}, {"/dev/dm-0", 60}, {"/dev/dm-1", 40}}, 100},    // two volumes
      {{{"/dev/sda", 100}, {"/dev/sdb", 100}, {"/dev/md0", 100}}, 100},    // RAID 1
      {{{"/dev/sda", 50}, {"/dev/sdb", 50}, {"/dev/md0", 100}}, 100},      // RAID 0
      {{{"eth0", 50}, {"eth1", 50}}, 100},
      {{{"eno1", 50}, {"eno2", 50}, {"bond0", 100}, {"bond0.7", 100}}, 100},
      {{{"eth0", 100}, {"eth0.7", 100}}, 100},
      {{{"eth0", 100}, {"enP1s1", 100}}, 100},
  }));
  const bool is_disk = by_device.begin()->first.starts_with('/');
  MadeUpNode node;
  auto& series = node.add("/app", {}).series;
  for (const auto& [name, bytes] : by_device)
    series.push_back({is_disk ? &kDiskBytesWritten : &kSentBytes,
                      bytes,
                      {{is_disk ? "device" : "interface", name}}});
  const RateRow row = rate_rows(node.interval()).at(0);
  CHECK((is_disk ? row.written : row.sent) == expected / 10);
}

TEST_CASE(
    "a pod has its sandbox's traffic and its containers' kills, and without a cgroup their sums") {
  const bool has_pod_cgroup = GENERATE(true, false);
  MadeUpNode node;
  if (has_pod_cgroup) node.add("/pod", {{&kCpuUsage, 9}}, false).identity.kind = SubjectKind::pod;
  for (Identity* container :
       {&node.add("/pod/sandbox", {{&kCpuUsage, 1}, {&kSentBytes, 500}}).identity,
        &node.add("/pod/app", {{&kCpuUsage, 4}, {&kOomKills, 2}}).identity}) {
    container->kind = SubjectKind::container;
    container->pod = "cart-0";
  }
  const std::vector<RateRow> rows = rate_rows(node.interval());
  REQUIRE(rows.size() == 3);
  const RateRow& pod = rows.at(rows[1].pod.value());
  CHECK(pod.is_sum == !has_pod_cgroup);
  CHECK(pod.cpus.value() == Approx(has_pod_cgroup ? 0.9 : 0.5));
  CHECK(pod.sent == 50);
  CHECK(pod.least_oom_kills == 2);
  CHECK(!pod.oom_kills);  // which would need the kills of containers that have long gone
  CHECK_FALSE(pod.working_set);
}

TEST_CASE("a hardware event's rate comes with the share that was measured") {
  const auto [count, per_second, coverage] = GENERATE(table<Count, Measure, Measure>({
      {{2000, 100, 25}, 200, 0.25},    // multiplexed
      {{0, 100, 0}, std::nullopt, 0},  // starved
      {{0, 0, 0}, 0, std::nullopt},    // idle
  }));
  const auto catalog = std::make_shared<const EventCatalog>(
      EventCatalog{{{"retired", PmuKind::core}}, {{"retired", PmuKind::core}}});
  const auto reading_with = [&](int second, const Count& total) {
    const Clock::time_point time{std::chrono::seconds(second)};
    auto counts = std::make_shared<EventCounts>(EventCounts{time, catalog});
    counts->rows[1].cells = {{.total = total, .counted = true}};
    Reading reading({{std::make_shared<Identity>(Identity{.id = "/a", .instance = 1})}},
                    Reading::Purpose::analysis, time);
    reading.set_events(counts);
    return reading;
  };
  History history(rate_families(), {});
  history.add(reading_with(0, {}));
  const Reading later = reading_with(10, count);
  const EventRate rate = rate_rows(history.up_to(later)).at(0).events.at(0);
  CHECK(rate.per_second == per_second);
  CHECK(rate.coverage == coverage);
}

TEST_CASE("a history has only the families that its consumer names, and forgets old readings") {
  History history(std::vector{&kCpuUsage},
                  {.max_age = std::chrono::seconds(30), .max_readings = 3});
  for (int second = 0; second < 5; ++second) {
    Reading reading({{std::make_shared<Identity>()}}, Reading::Purpose::analysis,
                    Clock::time_point(std::chrono::seconds(second)));
    reading.add(kCpuUsage, 0, 1);
    reading.add(kWorkingSet, 0, 1);
    history.add(reading);
  }
  REQUIRE(history.readings().size() == 3);
  CHECK(history.readings().back()->families().size() == 1);
  CHECK(history.expire(Clock::time_point(std::chrono::seconds(33))) ==
        Clock::time_point(std::chrono::seconds(34)));
  CHECK(history.readings().size() == 1);
}

}  // namespace cgmeter::test
