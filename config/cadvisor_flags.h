#pragma once

#include <string>
#include <vector>

#include "config/load.h"

namespace cgmeter {

/// Removes cAdvisor's flags (in Go's syntax) from `arguments`, and adds their equivalents to
/// `flags`. Throws BadInput, also for a flag that cgmeter can neither honour nor safely ignore.
void translate_cadvisor_flags(std::vector<std::string>& arguments, Flags& flags);

std::vector<std::string> cadvisor_flag_names();

}  // namespace cgmeter
