#pragma once

#include <chrono>
#include <string>

#include "base/result.h"
#include "config/values.h"

namespace cgmeter {

/// Identifies the requests of `cgmeter health`, which tries plain HTTP before TLS. The server
/// doesn't report a failed handshake when such a request arrives on a TLS port.
inline constexpr std::string_view kProbeHeader = "User-Agent: cgmeter-health";

struct ProbeTarget {
  ListenAddress address;
  std::string path;
  bool tls = false;

  std::string url() const;
};

/// "http://HOST[:PORT][/PATH]", or the same with https. Throws BadInput.
ProbeTarget parse_probe_url(std::string_view url);

/// Sends a GET and returns the HTTP status. `timeout` applies to each wait. The error is EPROTO if
/// the peer speaks another protocol. Nothing secret is sent, so certificates are not checked.
Result<unsigned> probe_status(const ProbeTarget& target, std::chrono::milliseconds timeout);

}  // namespace cgmeter
