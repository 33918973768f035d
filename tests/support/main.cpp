#define CATCH_CONFIG_RUNNER
#include <fnmatch.h>

#include <cstdlib>
#include <fstream>
#include <iostream>

#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace cgmeter::test {
namespace {

int& skips() {
  static int count = 0;
  return count;
}

bool in_ci() {
  const char* ci = std::getenv("CI");
  return ci != nullptr && std::string(ci) == "true";
}

bool is_expected(const std::string& skip) {
  std::ifstream list(fixture("expected-skips.txt"));
  for (std::string line; std::getline(list, line);) {
    if (!line.starts_with('#') && ::fnmatch(line.c_str(), skip.c_str(), 0) == 0) return true;
  }
  return false;
}

size_t selected_tests(const Catch::Config& config) {
  return Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config).size();
}

}  // namespace

void note_skip(const std::string& why) {
  const std::string skip = Catch::getResultCapture().getCurrentTestName() + ": " + why;
  if (in_ci() && !is_expected(skip)) {
    FAIL("tests/fixtures/expected-skips.txt does not list the skip '" << skip << "'");
  }
  ++skips();
  std::cout << "SKIPPED " << skip << '\n';
}

}  // namespace cgmeter::test

/// CTest runs one test a process, and counts it as skipped on kSkipped. Scripts run many at once,
/// and to them a skip is no failure.
int main(int argc, char** argv) {
  constexpr int kSkipped = 4;  // as Catch2 3 has it, whatever CMake is told
  Catch::Session session;
  if (session.run(argc, argv) != 0) return 1;
  if (cgmeter::test::skips() == 0) return 0;
  return cgmeter::test::selected_tests(session.config()) == 1 ? kSkipped : 0;
}
