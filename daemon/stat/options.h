#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"

namespace cgmeter {

enum class StatFormat { table, csv, json };

/// What `cgmeter stat` was asked to do.
struct StatOptions {
  Settings settings;

  std::vector<std::string> cgroups;     ///< as typed
  std::vector<std::string> containers;  ///< shell patterns; so are `pods`
  std::vector<std::string> pods;
  bool selects = false;  ///< a flag selects the cgroups, so a command only sets the duration
  std::vector<std::string> command;

  std::optional<std::chrono::milliseconds> interval;
  std::optional<uint64_t> interval_count;
  std::optional<std::chrono::milliseconds> timeout;
  bool summary = false;

  StatFormat format = StatFormat::table;
  std::string separator;
  bool time_rows = false;
  std::string output;  ///< empty for stdout
  bool append = false;
};

/// Returns nothing after printing the help. Throws BadInput.
std::optional<StatOptions> parse_stat_options(const std::vector<std::string>& arguments);

}  // namespace cgmeter
