#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"

namespace cgmeter {

enum class StatFormat { table, csv, json };

/// The names that -e accepts besides perf events. perf calls these tool events.
inline constexpr auto kToolEvents =
    std::to_array<std::string_view>({"duration_time", "user_time", "system_time", "peak_memory"});

struct ToolEvent {
  std::string name;
  std::string before;  ///< the next perf event in the -e list; empty if there is none
};

/// What `cgmeter stat` was asked to do.
struct StatOptions {
  Settings settings;
  bool counts_events = true;  ///< false for --null, or with tool events alone
  std::vector<ToolEvent> tool_events;

  std::vector<std::string> cgroups;  ///< as typed
  std::vector<std::string>
      cgroup_patterns;                  ///< of --for-each-cgroup: paths, or regular expressions
  std::vector<std::string> containers;  ///< shell patterns; so are `pods`
  std::vector<std::string> pods;
  bool selects = false;  ///< a flag selects the cgroups, so a command only sets the duration
  bool wait = false;     ///< wait for the named cgroups that don't exist yet
  std::vector<std::string> command;
  uint64_t runs = 1;  ///< UINT64_MAX for -r 0
  std::string pre;    ///< a shell command to run before each run; `post` runs after each
  std::string post;
  bool sync = false;

  std::optional<std::chrono::nanoseconds> delay;

  std::optional<std::chrono::nanoseconds> interval;
  std::optional<uint64_t> interval_count;
  std::optional<std::chrono::nanoseconds> timeout;
  bool summary = false;

  StatFormat format = StatFormat::table;
  std::string separator;
  bool time_rows = false;
  std::string output;  ///< empty for stdout
  bool append = false;
  std::optional<int> output_fd;
  bool metric_only = false;
  bool big_numbers = true;
  bool run_table = false;
  int verbosity = 0;
};

/// Returns nothing after printing the help. Throws BadInput.
std::optional<StatOptions> parse_stat_options(const std::vector<std::string>& arguments);

}  // namespace cgmeter
