#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace cgmeter {

/// The paths of the entries in `directory` that are named <prefix><number><suffix>, by number.
std::map<uint64_t, std::string> numbered_entries(const std::string& directory,
                                                 std::string_view prefix,
                                                 std::string_view suffix = {});

std::optional<std::vector<int>> read_cpu_list(const std::string& path);
Result<std::vector<int>> read_online_cpus(const std::string& sysfs);
std::vector<int> online_cpus_or_none(const std::string& sysfs);

/// The paths of the online CPUs' directories, by CPU.
std::map<uint64_t, std::string> online_cpu_directories(const std::string& sysfs);

}  // namespace cgmeter
