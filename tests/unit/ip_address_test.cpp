#include "base/ip_address.h"

#include <arpa/inet.h>

#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

IpAddress ip_address_of(const std::string& text) {
  if (in_addr ipv4{}; ::inet_pton(AF_INET, text.c_str(), &ipv4) == 1) return IpAddress(ipv4);
  in6_addr ipv6{};
  REQUIRE(::inet_pton(AF_INET6, text.c_str(), &ipv6) == 1);
  return IpAddress(ipv6);
}

}  // namespace

TEST_CASE("loopback and wildcard addresses are known in both families") {
  const auto [text, is_loopback, is_wildcard] = GENERATE(table<std::string, bool, bool>({
      {"127.0.0.1", true, false},
      {"127.8.0.3", true, false},
      {"::1", true, false},
      {"0.0.0.0", false, true},
      {"::", false, true},
      {"10.0.0.127", false, false},
      {"7f00::1", false, false},
      {"fd00::7f00:1", false, false},
  }));
  const IpAddress address = ip_address_of(text);
  CHECK(address.text() == text);
  CHECK(address.is_loopback() == is_loopback);
  CHECK(address.is_wildcard() == is_wildcard);
}

TEST_CASE("an IPv4 address equals its mapped form") {
  CHECK(ip_address_of("::ffff:127.0.0.1") == ip_address_of("127.0.0.1"));
}

}  // namespace cgmeter::test
