// What `cgmeter top` makes of a daemon's JSON.
#include "daemon/top/layout.h"
#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a process that was moved into a workload has no rate until it is seen twice") {
  const auto earlier = VerdictJson::parse(
      R"({"seconds": 10, "processes": [{"pid": 1, "name": "a", "cpu_seconds": 5}]})");
  const auto later = VerdictJson::parse(R"({"seconds": 12, "processes": [
      {"pid": 2, "name": "moved", "cpu_seconds": 1000}, {"pid": 1, "name": "a", "cpu_seconds": 6}]})");
  CHECK(process_lines(earlier, later) == std::vector<std::string>{"      PID  CPUS  NAME",
                                                                  "        1  0.50  a",
                                                                  "        2     -  moved"});
}

TEST_CASE("top hides sandboxes and no other workload, and its filter passes over digests") {
  const auto live = VerdictJson::parse(R"({"keys": [], "cgroups": [
      {"id": "/x/POD", "workload": "/x/POD", "values": []},
      {"id": "/1", "workload": "shop/POD/0123456789ab", "sandbox": true, "values": []},
      {"id": "/2", "workload": "web", "image": "nginx@sha256:0db1", "values": []}]})");
  CHECK(top_rows(live, {}).size() == 2);
  CHECK(top_rows(live, {.filter = "nginx"}).size() == 1);
  CHECK(top_rows(live, {.filter = "db"}).empty());
}

}  // namespace cgmeter
