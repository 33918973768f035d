#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "collectors/kernel/cgroup_parse.h"

// Parsers of procfs files. Each returns nullopt or false for malformed text.
namespace cgmeter {

/// In bytes.
struct HostMemory {
  Number total;
  Number swap_total;
  Number swap_free;
};
std::optional<HostMemory> parse_meminfo(std::string_view text);

/// Replaces `pids` with the numbers in cgroup.procs, cgroup.threads or tasks.
bool parse_pid_list(std::string_view text, std::vector<int>& pids);

/// The path in /proc/PID/cgroup for a v1 controller, or with an empty `controller` for v2.
std::optional<std::string_view> parse_process_cgroup(std::string_view text,
                                                     std::string_view controller);

/// The state's letter in /proc/PID/stat.
std::optional<char> parse_task_state(std::string_view text);

struct Schedstat {
  uint64_t run_ns = 0;
  uint64_t wait_ns = 0;
  uint64_t periods = 0;
};
std::optional<Schedstat> parse_schedstat(std::string_view text);

/// The soft limit on open files in /proc/PID/limits, or kUnlimited.
Number parse_open_files_limit(std::string_view text);

/// The value of the first line of /proc/cpuinfo with that key, which is the first CPU's.
std::optional<std::string_view> cpuinfo_field(std::string_view text, std::string_view key);

/// The rest of the first line that starts with `prefix`.
std::optional<std::string_view> line_after(std::string_view text, std::string_view prefix);

/// PRETTY_NAME in os-release (the one file here that is not in procfs).
std::string_view parse_os_name(std::string_view text);

}  // namespace cgmeter
