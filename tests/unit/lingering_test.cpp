#include "collectors/tree/lingering.h"

#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a tenant's churn ends the stay of its own cgroups alone, the oldest first") {
  EventLoop loop;
  std::vector<std::string> forgotten;
  Departed departed(loop, std::chrono::hours(1),
                    [&](const Cgroup& cgroup) { forgotten.push_back(cgroup.id); });
  const auto depart = [&](std::string id) {
    auto cgroup = std::make_unique<Cgroup>();
    cgroup->id = std::move(id);
    cgroup->selected = true;
    departed.add(std::move(cgroup));
  };
  depart("/pods/job/app");
  for (size_t i = 0; i <= Departed::kMost; ++i) depart("/pods/tenant/" + std::to_string(i));
  CHECK(forgotten == std::vector<std::string>{"/pods/tenant/0", "/pods/tenant/1"});
  CHECK(departed.list().size() == Departed::kMost);
  CHECK(departed.list().front()->id == "/pods/job/app");
}

}  // namespace cgmeter
