#pragma once

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"

namespace cgmeter {

/// Answers scrapes. Both arguments must outlive the route.
Route metrics_route(SharedReadings& readings, const Settings& settings);

}  // namespace cgmeter
