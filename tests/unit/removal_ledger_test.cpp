#include "collectors/stats/removals/removal_ledger.h"

#include "collectors/stats/figures/figures.h"
#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

constexpr size_t kLedgerCapacity = 64;

std::optional<RemovedFigures> take_v2(RemovalLedger& ledger, uint64_t id) {
  RemovedFigures counts;
  return ledger.take(IN_V2, id, counts) ? std::optional(counts) : std::nullopt;
}

removal_record removal_of(uint64_t id, uint64_t parent, uint64_t own, uint64_t known) {
  removal_record record{};
  record.id = id;
  record.parent_id = parent;
  record.own_cpu.run = own;
  record.known_cpu.run = known;
  record.device_count = 1;
  record.devices[0] = {8, 16, 1, {.read_bytes = own, .reads = 1}, {.read_bytes = known}};
  return record;
}

}  // namespace

TEST_CASE("a removed cgroup's totals take in its children, whatever the kernel has added up") {
  const auto [known, total] = GENERATE(table<uint64_t, uint64_t>(
      {{0, 7000}, {3000, 7000}, {7000, 7000}, {9000, 9000}}));  // 9000: a child that went unseen
  RemovalLedger ledger(kLedgerCapacity);
  ledger.add(removal_of(4, 3, 1000, 0));
  ledger.add(removal_of(3, 2, 2000, 1000));
  ledger.add(removal_of(5, 1, 50'000, 0));
  ledger.add(removal_of(2, 1, 4000, known));
  const RemovedFigures counts = take_v2(ledger, 2).value();
  CHECK(counts.cpu.time.usage == total);
  REQUIRE(counts.disks.size() == 1);
  CHECK(counts.disks[0].device.text() == "8:16");
  CHECK(counts.disks[0].read_bytes == total);
  CHECK(counts.disks[0].reads == 3U);
  CHECK_FALSE((counts.cpu.throttling || counts.memory_peak || counts.refused_forks));
  CHECK_FALSE(take_v2(ledger, 2));
}

TEST_CASE("children's I/O is dropped with the kernel's count of it") {
  RemovalLedger ledger(kLedgerCapacity);
  ledger.add(removal_of(3, 2, 100'000, 100'000));
  removal_record parent = removal_of(2, 1, 1000, 1000);
  SECTION("the controller was enabled anew") {
    ++parent.io_serial;
  }
  SECTION("another disk has the number") {
    ++parent.devices[0].disk_sequence;
  }
  ledger.add(parent);
  CHECK(take_v2(ledger, 2).value().disks.at(0).read_bytes == 1000U);
}

TEST_CASE("a removed cgroup's user and system time add up, and never fall") {
  const auto [prev_utime, prev_stime, user] = GENERATE(
      table<uint64_t, uint64_t, uint64_t>({{0, 0, 6000}, {7000, 0, 7000}, {1000, 5000, 3000}}));
  removal_record record{};
  record.own_cpu = {8000, 3, 1};
  record.prev_utime = prev_utime;
  record.prev_stime = prev_stime;
  RemovalLedger ledger(kLedgerCapacity);
  ledger.add(record);
  CHECK(as_figures(take_v2(ledger, 0).value().cpu.time) == Figures{8000U, user, 8000 - user});
}

TEST_CASE("on a hybrid host each hierarchy's record fills in its own figures") {
  const auto [scales, user] = GENERATE(table<bool, uint64_t>({{true, 750}, {false, 600}}));
  constexpr uint64_t kMillisecond = 1'000'000;
  RemovalLedger ledger(kLedgerCapacity, scales);
  removal_record unified{.id = 7, .own_cpu = {5000}};
  removal_record cpuacct{.id = 7, .hierarchy = IN_CPUACCT};  // each numbers by itself
  cpuacct.flags = REMOVAL_HAS_CPU_TIME | REMOVAL_HAS_QUOTA;
  cpuacct.known_cpu = {1000 * kMillisecond + 1, 600 * kMillisecond, 200 * kMillisecond};
  std::ranges::copy(std::array<__u64, 5>{1, 1, 1001, FIGURE_ABSENT, FIGURE_ABSENT},
                    std::begin(cpuacct.throttling));
  const removal_record pids{
      .id = 9, .hierarchy = IN_PIDS, .flags = REMOVAL_HAS_PIDS, .refused_forks = 3};
  for (const removal_record& record : {cpuacct, unified, pids}) ledger.add(record);

  RemovedFigures counts;
  CHECK(ledger.take(IN_CPUACCT, 7, counts));
  CHECK(ledger.take(IN_V2, 7, counts));
  CHECK_FALSE(ledger.take(IN_PIDS, 7, counts));
  CHECK(ledger.take(IN_PIDS, 9, counts));
  CHECK(counts.cpu.time_is_v1);
  CHECK(counts.cpu.time.usage == 1000 * kMillisecond + 1);
  CHECK(counts.cpu.time.user == user * kMillisecond);
  CHECK(counts.cpu.throttling.value().throttled_time == 1001U);
  CHECK_FALSE(counts.cpu.throttling.value().bursts);
  CHECK(counts.refused_forks == 3U);
}

TEST_CASE("the figures of removed cgroups that nobody takes age out") {
  RemovalLedger ledger(kLedgerCapacity);
  for (uint64_t id = 1; id <= 2 * kLedgerCapacity + 1; ++id) {
    ledger.add(removal_of(id, 100'000 + id, 1000, 0));
  }
  CHECK_FALSE(take_v2(ledger, kLedgerCapacity));
  CHECK(take_v2(ledger, kLedgerCapacity + 1));
  ledger.add(removal_of(20'001, 20'000, 1000, 0));  // there is still room for a new parent
  ledger.add(removal_of(20'000, 0, 0, 0));
  CHECK(take_v2(ledger, 20'000).value().cpu.time.usage == 1000U);
}

}  // namespace cgmeter::test
