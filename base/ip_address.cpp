#include "base/ip_address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>

namespace cgmeter {
namespace {

constexpr std::array<uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

}  // namespace

IpAddress::IpAddress(const in_addr& ipv4) {
  std::ranges::copy(kMappedPrefix, bytes_.begin());
  std::memcpy(&bytes_.at(kMappedPrefix.size()), &ipv4, sizeof ipv4);
}

IpAddress::IpAddress(const in6_addr& ipv6) {
  std::memcpy(bytes_.data(), &ipv6, sizeof ipv6);
}

bool IpAddress::is_ipv4() const {
  return std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), bytes_.begin());
}

bool IpAddress::is_loopback() const {
  return is_ipv4() ? bytes_.at(kMappedPrefix.size()) == IN_LOOPBACKNET
                   : *this == IpAddress(in6addr_loopback);
}

bool IpAddress::is_wildcard() const {
  return std::ranges::all_of(std::span(bytes_).subspan(is_ipv4() ? kMappedPrefix.size() : 0),
                             std::logical_not());
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes_.at(is_ipv4() ? kMappedPrefix.size() : 0),
              text.data(), text.size());
  return text.data();
}

}  // namespace cgmeter
