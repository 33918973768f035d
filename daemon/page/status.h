#pragma once

#include <string>

#include "daemon/findings.h"

namespace cgmeter {

/// What `cgmeter check` finds, as JSON for the page.
std::string status_json(const std::vector<Finding>& findings);

}  // namespace cgmeter
