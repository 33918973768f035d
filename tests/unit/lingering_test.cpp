#include "collectors/tree/lingering.h"

#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a tenant's churn evicts only its own lingering cgroups, the oldest first") {
  EventLoop loop;
  std::vector<std::string> forgotten;
  Lingering lingering(loop, std::chrono::hours(1),
                      [&](Lingering::Owner cgroup) { forgotten.push_back(cgroup->id); });
  const auto depart = [&](std::string id) {
    auto cgroup = std::make_unique<Cgroup>();
    cgroup->id = std::move(id);
    cgroup->selected = true;
    lingering.add(std::move(cgroup));
  };
  depart("/pods/job/app");
  for (size_t i = 0; i <= Lingering::kCapacity; ++i) depart("/pods/tenant/" + std::to_string(i));
  CHECK(forgotten == std::vector<std::string>{"/pods/tenant/0", "/pods/tenant/1"});
  CHECK(lingering.list().size() == Lingering::kCapacity);
  CHECK(lingering.list().front()->id == "/pods/job/app");
}

}  // namespace cgmeter
