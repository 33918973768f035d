#include "collectors/bpf/removal_ledger.h"

#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

removal_record removal_of(uint64_t id, uint64_t parent, uint64_t own, uint64_t known) {
  removal_record record{};
  record.id = id;
  record.parent_id = parent;
  record.cpu = {{own}, {known}};
  record.device_count = 1;
  record.devices[0] = {8, 16, 1, {{own, 0, 1}, {known}}};
  return record;
}

}  // namespace

TEST_CASE("a removed cgroup's totals take in its children, whatever the kernel has added up") {
  const auto [known, total] = GENERATE(table<uint64_t, uint64_t>(
      {{0, 7000}, {3000, 7000}, {7000, 7000}, {9000, 9000}}));  // 9000: a child that went unseen
  RemovalLedger ledger;
  ledger.add(removal_of(4, 3, 1000, 0));
  ledger.add(removal_of(3, 2, 2000, 1000));
  ledger.add(removal_of(5, 1, 50'000, 0));
  ledger.add(removal_of(2, 1, 4000, known));
  const RemovedCounts counts = ledger.take(2).value();
  CHECK(counts.cpu_time[0] == total);
  REQUIRE(counts.io.size() == 1);
  CHECK(counts.io[0].device.text() == "8:16");
  CHECK(counts.io[0].values[0] == total);
  CHECK(counts.io[0].values[2] == 3U);
  CHECK_FALSE((counts.throttling[0] || counts.memory_peak || counts.refused_forks));
  CHECK_FALSE(ledger.take(2));
}

TEST_CASE("children's I/O is dropped with the kernel's count of it") {
  RemovalLedger ledger;
  ledger.add(removal_of(3, 2, 100'000, 100'000));
  removal_record parent = removal_of(2, 1, 1000, 1000);
  SECTION("the controller was enabled anew") {
    ++parent.io_serial;
  }
  SECTION("another disk has the number") {
    ++parent.devices[0].disk_sequence;
  }
  ledger.add(parent);
  CHECK(ledger.take(2).value().io.at(0).values[0] == 1000U);
}

TEST_CASE("a removed cgroup's user and system time add up, and never fall") {
  const auto [user_shown, system_shown, user] = GENERATE(
      table<uint64_t, uint64_t, uint64_t>({{0, 0, 6000}, {7000, 0, 7000}, {1000, 5000, 3000}}));
  removal_record record{};
  record.cpu = {{8000, 3, 1}, {}};
  record.user_shown = user_shown;
  record.system_shown = system_shown;
  RemovalLedger ledger;
  ledger.add(record);
  CHECK(ledger.take(0).value().cpu_time == std::array<Number, 3>{8000U, user, 8000 - user});
}

TEST_CASE("the figures of removed cgroups that nobody takes age out") {
  RemovalLedger ledger;
  for (uint64_t id = 1; id <= 2 * RemovalLedger::kCapacity + 1; ++id) {
    ledger.add(removal_of(id, 100'000 + id, 1000, 0));
  }
  CHECK_FALSE(ledger.take(RemovalLedger::kCapacity));
  CHECK(ledger.take(RemovalLedger::kCapacity + 1));
  ledger.add(removal_of(20'001, 20'000, 1000, 0));  // there is still room for a new parent
  ledger.add(removal_of(20'000, 0, 0, 0));
  CHECK(ledger.take(20'000).value().cpu_time[0] == 1000U);
}

}  // namespace cgmeter::test
