#pragma once

#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace cgmeter {

struct Listener {
  Fd socket;
  std::string address;  ///< with the port that was actually bound
};

/// Throws BadInput if the host doesn't resolve.
Result<Listener> listen_on(const std::string& address);

}  // namespace cgmeter
