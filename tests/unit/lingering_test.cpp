#include "collectors/tree/lingering.h"

#include "tests/support/catch.h"

namespace cgmeter {
namespace {

constexpr size_t kLingeringBytes = 1000;

struct Departures {
  explicit Departures(size_t max_bytes)
      : lingering(loop, faults, std::chrono::hours(1), max_bytes,
                  [this](Lingering::Owner cgroup) { forgotten.push_back(cgroup->id); }) {}

  void depart(std::string id, size_t bytes = kLingeringBytes) {
    auto cgroup = std::make_unique<Cgroup>();
    cgroup->id = std::move(id);
    cgroup->selected = true;
    lingering.add(std::move(cgroup), bytes);
  }

  EventLoop loop;
  std::map<Fault, uint64_t> errors;
  Faults faults{[this](Fault reason, uint64_t times) { errors[reason] += times; }};
  std::vector<std::string> forgotten;
  Lingering lingering;
};

}  // namespace

TEST_CASE("a tenant's churn evicts only its own lingering cgroups, the oldest first") {
  const auto [max_bytes, capacity] = GENERATE(
      table<size_t, size_t>({{SIZE_MAX, Lingering::kCapacity}, {100 * kLingeringBytes, 100}}));
  Departures host(max_bytes);
  host.depart("/pods/job/app");
  for (size_t i = 0; i <= capacity; ++i) host.depart("/pods/tenant/" + std::to_string(i));
  CHECK(host.forgotten == std::vector<std::string>{"/pods/tenant/0", "/pods/tenant/1"});
  CHECK(host.lingering.list().size() == capacity);
  CHECK(host.lingering.list().front()->id == "/pods/job/app");
}

TEST_CASE("a lingering cgroup with many figures evicts older ones, and only a loss is a fault") {
  Departures host(4 * kLingeringBytes);
  host.depart("/jobs/read");
  host.lingering.list();
  for (const std::string name : {"unread", "third", "fourth"}) host.depart("/jobs/" + name);
  host.depart("/jobs/large", 2 * kLingeringBytes);
  CHECK(host.forgotten == std::vector<std::string>{"/jobs/read", "/jobs/unread"});
  CHECK(host.errors.at(Fault::final_counts) == 1);
}

}  // namespace cgmeter
