// How a memory limit is divided.
#include "daemon/memory_budget.h"

#include "config/load.h"
#include "tests/support/catch.h"

namespace cgmeter::test {

TEST_CASE("the BPF maps of a large machine come out of the memory limit") {
  const auto tracked_on = [](uint64_t cpus, uint64_t limit_mib) {
    Settings settings = load_settings({});
    MemoryBudget(limit_mib << 20, cpus).fit(settings);
    return settings.cgroups.max_tracked;
  };
  CHECK(tracked_on(2, 64) == tracked_on(8, 64));
  // The 376 further CPUs take 16.2 MiB.
  CHECK(tracked_on(384, 64) < tracked_on(8, 48));
  CHECK(tracked_on(384, 64) > tracked_on(8, 47));
}

}  // namespace cgmeter::test
