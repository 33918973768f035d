#pragma once

#include <string_view>

namespace cgmeter {

/// The User-Agent of `cgmeter health`, which tries plain HTTP before TLS. The server doesn't report
/// a failed handshake when such a request arrives on a TLS port.
inline constexpr std::string_view kProbeAgent = "cgmeter-health";

}  // namespace cgmeter
