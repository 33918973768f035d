#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <string>

namespace cgmeter {

/// An IPv4 or IPv6 address. An IPv4 address equals its IPv4-mapped form, which is how a dual-stack
/// socket reports an IPv4 peer.
class IpAddress {
 public:
  /// The IPv6 wildcard.
  IpAddress() = default;
  explicit IpAddress(const in_addr& ipv4);
  explicit IpAddress(const in6_addr& ipv6);

  auto operator<=>(const IpAddress&) const = default;
  bool is_ipv4() const;
  bool is_loopback() const;
  bool is_wildcard() const;
  /// "10.0.0.7" or "fd00::7".
  std::string text() const;

 private:
  std::array<uint8_t, sizeof(in6_addr)> bytes_{};
};

}  // namespace cgmeter
