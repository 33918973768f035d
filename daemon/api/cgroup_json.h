#pragma once

#include "daemon/api/query.h"
#include "daemon/http/content_coding.h"

namespace cgmeter {

/// The answer to a query about cgroups, written a cgroup at a time. `readings` is not empty.
/// Throws ApiRefusal.
BodySource cgroups_body(const ApiQuery& query, ApiReadings readings);

}  // namespace cgmeter
