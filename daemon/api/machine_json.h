#pragma once

#include "config/json.h"
#include "daemon/api/snapshot.h"

namespace cgmeter {

Json machine_json(const Snapshot& snapshot);
Json attributes_json(const Snapshot& snapshot);
/// With a `label`, only the filesystems that have it. The only one is "root".
Json storage_json(const Snapshot& snapshot, std::string_view label);

}  // namespace cgmeter
