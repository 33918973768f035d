// What becomes of a skip. Each test runs this program again, on the hidden tests at the top.
#include <cstdlib>

#include "tests/support/catch.h"
#include "tests/support/process.h"

namespace cgmeter::test {
namespace {

constexpr int kSkipped = 4;

Process run_probes(const std::string& names, const char* ci) {
  return Process({"/proc/self/exe", names}, [ci] {
    ::setenv("CI", ci, 1);
    ::setenv("CGMETER_TEST_PROBING", "1", 1);
  });
}

/// Catch2 2 also runs hidden tests under a filter that only excludes, such as ~[long].
bool probing() {
  return std::getenv("CGMETER_TEST_PROBING") != nullptr;
}

}  // namespace

TEST_CASE("probe that passes", "[.]") {
  SUCCEED();
}

TEST_CASE("probe with a listed skip", "[.]") {
  SKIP_UNLESS(!probing(), "a skip that tries the list");
}

TEST_CASE("probe with an unlisted skip", "[.]") {
  NEEDS(!probing(), "a unicorn");
}

TEST_CASE("probe that fails and then skips", "[.]") {
  CHECK_FALSE(probing());
  SKIP_UNLESS(!probing(), "a skip that tries the list");
}

TEST_CASE("outside CI any skip says why and counts as skipped") {
  Process probe = run_probes("probe with an unlisted skip", "");
  CHECK(probe.wait() == kSkipped);
  CHECK_THAT(probe.output(), has_text("SKIPPED probe with an unlisted skip: needs a unicorn\n"));
}

TEST_CASE("in CI only a listed skip counts as skipped") {
  CHECK(run_probes("probe with a listed skip", "true").wait() == kSkipped);
  Process probe = run_probes("probe with an unlisted skip", "true");
  CHECK(probe.wait() == 1);
  CHECK_THAT(probe.output(), has_text("expected-skips.txt does not list"));
}

TEST_CASE("a run of several tests fails for no skip but an unlisted one in CI") {
  CHECK(run_probes("probe that passes,probe with a listed skip", "true").wait() == 0);
  CHECK(run_probes("probe that passes,probe with an unlisted skip", "").wait() == 0);
  CHECK(run_probes("probe that passes,probe with an unlisted skip", "true").wait() == 1);
}

TEST_CASE("a skip hides no failure") {
  CHECK(run_probes("probe that fails and then skips", GENERATE("", "true")).wait() == 1);
}

}  // namespace cgmeter::test
