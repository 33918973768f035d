#pragma once

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"

namespace cgmeter {

/// Answers scrapes. `readings` must outlive the route.
Route metrics_route(SharedReadings& readings);

}  // namespace cgmeter
