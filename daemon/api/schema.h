#pragma once

#include <string_view>

#include "config/json.h"

namespace cgmeter {

/// The object types of cAdvisor's API that have members which are always present.
enum class ApiType { sample, v2_0_sample, v2_1_sample, machine_sample, spec, machine, attributes };

/// Adds each member that cAdvisor always sends in this type, and that `object` lacks, with Go's
/// zero value. Clients index these members without checking for them.
Json with_all_members(Json object, ApiType type);

/// The member of `tcp_advanced` for a `tcp_state` label, or empty if cAdvisor has no such member.
std::string_view tcp_advanced_member(std::string_view label);

}  // namespace cgmeter
