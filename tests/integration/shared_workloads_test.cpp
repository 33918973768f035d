// The map of workloads, with two BPF programs on it.
#include <numeric>

#include "collectors/sched/program.h"
#include "collectors/tree/inventory.h"
#include "config/command_line.h"
#include "tests/support/sched_scene.h"

namespace cgmeter::test {
namespace {

double seconds_waited(const sched_account& account) {
  return std::accumulate(std::begin(account.waits), std::end(account.waits), 0.0) / 1e9;
}

}  // namespace

TEST_CASE("a second BPF program finds a new workload in the first program's map", "[sched][long]") {
  NEEDS_SCHED();
  const HighPriority priority;
  const RealCgroups cgroups{Controller::cpu};
  CommandLine command_line("test", "");
  command_line.add_settings();
  const Settings settings = load_settings(command_line.parse({cgroups.only()}).value());
  EventLoop loop;
  DescriptorPool descriptors(raise_descriptor_limit().pool);
  Faults faults;
  Inventory inventory(settings, loop, descriptors, faults);
  WorkloadIds ids(inventory.context(), inventory.workloads());
  const auto first = SchedProgram::load(inventory.context(), ids);
  const auto second = SchedProgram::load(inventory.context(), ids);
  REQUIRE(first);
  REQUIRE(second);
  inventory.start();
  Reading reading;
  const auto prepare = [&](uint64_t scrape_number) {
    inventory.subjects_of(inventory.begin_reading());  // which chooses the workloads
    ids.prepare({scrape_number, reading, {inventory.context(), {}}});
    inventory.end_reading();
  };

  const Crowd crowd(cgroups, "crowd", 0, Crowd::spin, 3);
  prepare(1);
  crowd.start();
  crowd.await_rounds(300);
  crowd.stop();
  prepare(2);

  const WorkloadId id = ids.id_of(*inventory.context().tree.find(crowd.id()));
  REQUIRE(id != 0);
  const double run_delay = crowd.account().wait;
  CHECK(seconds_waited((*first)->account(id)) / run_delay == Approx(1).margin(0.02));
  CHECK(seconds_waited((*second)->account(id)) / run_delay == Approx(1).margin(0.02));
}

}  // namespace cgmeter::test
