#pragma once

#include <vector>

#include "config/web_config.h"
#include "daemon/findings.h"
#include "daemon/http/security/tls.h"

namespace cgmeter {

/// Notes and warnings about a valid web config that may not do what its author meant. `tls` is null
/// without TLS.
std::vector<Finding> check_web_config(const WebConfig& config, const TlsCredentials* tls);

}  // namespace cgmeter
