#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// Parsers of the small cgroup files. Each returns nullopt or false for empty or malformed text. A
// parser that returns false still stores the rows that are valid.
namespace cgmeter {

using Number = std::optional<uint64_t>;

/// What parse_limit() gives for "max" and "-1".
inline constexpr uint64_t kUnlimited = UINT64_MAX;

/// Whether a write to this file of a cgroup moves a task into it, on v1 or v2.
inline bool moves_tasks(std::string_view file) {
  return file == "cgroup.procs" || file == "cgroup.threads" || file == "tasks";
}

/// A file that holds one number.
Number parse_single_number(std::string_view text);
Number parse_limit(std::string_view text);

/// Replaces `numbers` with the numbers on a line such as cpuacct.usage_percpu.
bool parse_number_list(std::string_view text, std::vector<uint64_t>& numbers);

/// value * factor. Nullopt if `value` is nullopt or the product overflows.
Number multiplied(Number value, uint64_t factor);

/// One pass over lines of "key value": sets values[i] for keys[i] and ignores other keys.
/// Returns false if one of the keys has a garbled value, or if none of them is there.
bool parse_keyed(std::string_view text, std::span<const std::string_view> keys,
                 std::span<Number> values);

struct CpuBandwidth {
  uint64_t quota_us = kUnlimited;
  uint64_t period_us = 0;
};
std::optional<CpuBandwidth> parse_cpu_max(std::string_view text);

struct Pressure {
  Number some_us;
  Number full_us;  ///< cpu.pressure has no such line before Linux 5.13
};
bool parse_pressure(std::string_view text, Pressure& pressure);

struct NumaAmount {
  std::string_view type;  ///< "file", "anon" or "unevictable"
  bool hierarchical = false;
  uint64_t node = 0;
  uint64_t amount = 0;
};
/// Replaces `amounts` with the contents of memory.numa_stat (v1 or v2).
bool parse_numa_stat(std::string_view text, std::vector<NumaAmount>& amounts);

}  // namespace cgmeter
