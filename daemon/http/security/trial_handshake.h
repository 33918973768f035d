#pragma once

#include <gnutls/gnutls.h>

#include <functional>

namespace cgmeter {

/// Runs a handshake in memory between a server that `set_up` prepares and a client that accepts
/// anything. Returns 0, or the first error of GnuTLS.
int try_handshake(const std::function<bool(gnutls_session_t)>& set_up);

}  // namespace cgmeter
