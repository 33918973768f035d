#include "daemon/http/server/delivery.h"

#include "tests/support/catch.h"

namespace cgmeter {

using namespace std::chrono_literals;

TEST_CASE("a client that takes nothing holds its response up from the start") {
  CHECK(stall_time({}, {4000, 300ms, true}, 250ms) == 296ms);
}

TEST_CASE("a client that has vanished holds its response up, though its window is open") {
  CHECK(stall_time({}, {0, 0ms, true}, 700ms) == 700ms);
}

TEST_CASE("a client that trickles holds its response up, though it never pauses for long") {
  CHECK(stall_time({}, {200'000, 900ms, true}, 40ms) == 700ms);
}

TEST_CASE("the time that a busy server had nothing for a client is not held against it") {
  CHECK(stall_time({}, {0, 0ms, false}, 5s) == 0ms);
}

TEST_CASE("reading earns patience, up to a second, and it lasts for the connection") {
  CHECK(stall_time({}, {3'000'000, 400ms, true}, 400ms) == -600ms);
  CHECK(stall_time({}, {3'000'000, 1500ms, true}, 10ms) == 500ms);
  CHECK(stall_time({3'000'000, 20s, false}, {3'000'000, 20s + 400ms, true}, 0ms) == -600ms);
}

}  // namespace cgmeter
