#pragma once

// Catch2 2 (Debian 12) and 3 (Debian 13) behind one header.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#define CGMETER_CONTAINS Catch::Matchers::ContainsSubstring
#else
#include <catch2/catch.hpp>
#define CGMETER_CONTAINS Catch::Matchers::Contains
#endif

#include <string>

namespace cgmeter::test {

/// Matches a string that holds `text`.
inline auto has_text(const std::string& text) {
  return CGMETER_CONTAINS(text);
}

/// Says why the test can't run here, and has it counted as skipped. In CI it fails the test, unless
/// tests/fixtures/expected-skips.txt lists the skip.
void note_skip(const std::string& why);

}  // namespace cgmeter::test

#define SKIP_UNLESS(condition, why) \
  if (!(condition)) return ::cgmeter::test::note_skip(why)
#define NEEDS(condition, what) SKIP_UNLESS(condition, std::string("needs ") + (what))
