#include "base/text.h"

#include <set>

#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("CPU lists are ranges, and may be sparse") {
  CHECK(parse_range_list("0-3\n") == std::vector{0, 1, 2, 3});
  CHECK(parse_range_list("0,2-3") == std::vector{0, 2, 3});
  CHECK(parse_range_list("") == std::vector<int>{});
  for (const char* bad : {"3-1", "a", "1-", "-1", "0-99999999"}) CHECK_FALSE(parse_range_list(bad));
}

TEST_CASE("numbers are whole or nothing") {
  CHECK(parse_unsigned("18446744073709551615") == UINT64_MAX);
  for (const char* bad : {"", "-1", "1 ", "18446744073709551616"}) CHECK_FALSE(parse_unsigned(bad));
  for (const char* twelve : {"12", "0xC", "014", "0o14", "0b1100"}) {
    CHECK(parse_unsigned_any_base(twelve) == 12U);
  }
}

TEST_CASE("valid UTF-8 is kept, and no two byte strings get the same text") {
  CHECK(to_valid_utf8("caf\xC3\xA9 a\\x2db") == "caf\xC3\xA9 a\\x2db");
  const std::string alphabet = "F\xFF\xEF\xBF\xBD";
  std::vector<std::string> inputs{""};
  for (size_t i = 0; inputs[i].size() < 5; ++i) {
    for (const char byte : alphabet) inputs.push_back(inputs[i] + byte);
  }
  std::set<std::string> outputs;
  for (const std::string& input : inputs) outputs.insert(to_valid_utf8(input));
  CHECK(outputs.size() == inputs.size());
}

TEST_CASE("printable text holds no control characters") {
  CHECK(printable("a\n\x1b[2J\xC2\x9B") == "a\\x0a\\x1b[2J\\x9b");
  CHECK(printable("\u061c\u200e\u200f\u2028") == R"(\u061c\u200e\u200f\u2028)");
}

TEST_CASE("text is truncated between characters") {
  CHECK(truncated("aéb", 2) == "a");
  CHECK(truncated("aéb", 3) == "aé");
  CHECK(truncated("aéb", 9) == "aéb");
}

TEST_CASE("the nearest name is offered only when it is near") {
  CHECK(did_you_mean("cylces", {"branches", "cycles"}) == "did you mean 'cycles'?");
  CHECK(did_you_mean("zebra", {"branches", "cycles"}).empty());
}

}  // namespace cgmeter
