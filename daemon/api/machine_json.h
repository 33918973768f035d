#pragma once

#include "config/json.h"
#include "daemon/api/api_reading.h"

namespace cgmeter {

Json machine_json(const ApiReading& kept);
Json attributes_json(const ApiReading& kept);
/// With a `label`, only the filesystems that have the label. The only label is "root".
Json storage_json(const ApiReading& kept, std::string_view label);

}  // namespace cgmeter
