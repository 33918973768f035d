// When the software events of perf.extra are open in the BPF backend.
#include "collectors/perf/cgroup/shared_extras.h"

#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

/// An entry whose events are one group, on two CPUs.
Layout::Extra entry_with(const std::vector<std::string>& events, PmuKind kind = PmuKind::software) {
  CpuGroup cpu_group;
  cpu_group.group.kind = kind;
  for (const std::string& event : events) {
    cpu_group.group.members.push_back({event});
    cpu_group.slots.push_back(static_cast<Slot>(cpu_group.slots.size()));
  }
  Layout::Extra entry;
  for (cpu_group.cpu = 0; cpu_group.cpu < 2; ++cpu_group.cpu) {
    entry.cpu_groups.push_back(std::make_shared<const CpuGroup>(cpu_group));
  }
  return entry;
}

struct Sharing {
  int reopenings = 0;
  SharedExtras shared{[this] { ++reopenings; }};
};

}  // namespace

TEST_CASE_METHOD(Sharing, "a shared extra is open once, and only while some cgroup is chosen") {
  using namespace std::chrono_literals;
  shared.take_from(std::vector{entry_with({"a", "b"}), entry_with({"b", "c"}),
                               entry_with({"cycles"}, PmuKind::core)});
  CHECK_FALSE(shared.has("cycles"));
  CHECK(shared.cpu_groups().empty());
  for (int job = 0; job < 3; ++job) shared.open({"a", "b"});
  CHECK(shared.cpu_groups().size() == 2 * 2);
  CHECK(reopenings == 1);

  shared.close_idle({}, Clock::now() + 4min);
  CHECK(reopenings == 1);
  shared.close_idle({"b"}, Clock::now() + 6min);
  CHECK(reopenings == 2);
  REQUIRE(shared.cpu_groups().size() == 2);
  CHECK(shared.cpu_groups()[0]->group.members.at(0).event == "b");
}

TEST_CASE_METHOD(Sharing, "a shared extra is always open where a CPU is isolated") {
  shared.take_from(std::vector{entry_with({"a"})}, true);
  shared.reset_to({});
  CHECK(shared.cpu_groups().size() == 2);
  shared.close_idle({}, Clock::now() + std::chrono::hours(1));
  shared.open({"a"});
  CHECK(shared.cpu_groups().size() == 2);
  CHECK(reopenings == 0);
}

TEST_CASE_METHOD(Sharing, "more than 16 extras are not shared") {
  std::vector<Layout::Extra> entries;
  for (int i = 1; i <= 17; ++i) {
    entries.push_back(entry_with({std::to_string(i)}));
    shared.take_from(entries);
    CHECK(shared.has("1") == (i <= 16));
  }
}

}  // namespace cgmeter::test
