#pragma once

#include <netdb.h>

#include <memory>

#include "base/result.h"
#include "config/values.h"

namespace cgmeter {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

/// Resolves the host name to one or more TCP addresses.
inline Result<AddressList> resolve_address(const ListenAddress& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = ::getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return Error{0, ::gai_strerror(error)};
  }
  return AddressList(found, ::freeaddrinfo);
}

}  // namespace cgmeter
