#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/runtime/runtimes.h"

namespace cgmeter {

/// The JSON record of the container `id` in the database below one of `roots`: SQLite since Podman
/// 4.8, bbolt before. Empty if there is no database or no record; nothing if it is unreadable.
std::optional<std::string> read_podman_record(RuntimeSearch& search,
                                              const std::vector<HostPath>& roots,
                                              const std::string& id);

/// The same from the bytes of an SQLite database, which may be any bytes.
std::optional<std::string> parse_podman_sqlite(std::string database, std::string_view id);

}  // namespace cgmeter
