#pragma once

#include <netdb.h>

#include <memory>
#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "config/values.h"

namespace cgmeter {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

/// Resolves the host name to one or more TCP addresses.
Result<AddressList> resolve_address(const ListenAddress& address);

struct Listener {
  Fd socket;
  std::string address;  ///< with the port that was actually bound
};

/// Throws BadInput if the host doesn't resolve.
Result<Listener> listen_on(const std::string& address);

}  // namespace cgmeter
