#pragma once

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"

namespace cgmeter {

/// Answers scrapes. `readings` must outlive the route, and come from the collectors in `enabled`.
Route metrics_route(SharedReadings& readings, const CollectorSet& enabled);

}  // namespace cgmeter
