#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/runtime/runtimes.h"

namespace cgmeter {

/// The directories that hold the volumes of rootful Docker and Podman: see Container::volume_store.
std::vector<HostPath> volume_stores(RuntimeSearch& search);

/// For each of the volumes `names` in `store`, the directory with its files, as a path that this
/// process can open. Empty for a volume that is missing, or whose files are elsewhere: a plugin's
/// volume, or one that mounts a device, a share or another directory.
std::vector<std::string> volume_directories(RuntimeSearch& search, const HostPath& store,
                                            const std::vector<std::string>& names);

}  // namespace cgmeter
