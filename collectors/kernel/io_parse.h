#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/kernel/cgroup_parse.h"

// Parsers of block I/O statistics. Each parser replaces the contents of `devices`. If part of the
// text is malformed, the parser skips that part, keeps the rest, and returns false.
namespace cgmeter {

struct DeviceNumber {
  uint32_t major_number = 0;
  uint32_t minor_number = 0;

  auto operator<=>(const DeviceNumber&) const = default;
  std::string text() const {
    return std::to_string(major_number) + ":" + std::to_string(minor_number);
  }
};

/// Parses "MAJOR:MINOR", such as "8:16".
std::optional<DeviceNumber> parse_device_number(std::string_view text);

/// One device's values in one file, in the order of the requested keys.
struct DeviceValues {
  static constexpr size_t kMaxKeys = 8;

  DeviceNumber device;
  std::array<Number, kMaxKeys> values;
};

/// v2's io.stat: lines of "8:0 rbytes=1 wbytes=2".
bool parse_io_stat(std::string_view text, std::span<const std::string_view> keys,
                   std::vector<DeviceValues>& devices);

/// v1's blkio files: lines of "8:0 Read 1".
bool parse_blkio(std::string_view text, std::span<const std::string_view> keys,
                 std::vector<DeviceValues>& devices);

struct IoLimit {
  DeviceNumber device;
  std::string key;  ///< as in io.max, such as "riops"
  uint64_t value = 0;
};
/// Parses v2's io.max, with lines of "8:0 rbps=max riops=100". If `v1_key` is not empty, parses one
/// of v1's blkio.throttle limit files instead, with lines of "8:0 100", and gives each limit that
/// key.
bool parse_io_limits(std::string_view text, std::string_view v1_key, std::vector<IoLimit>& limits);

/// A line of /proc/diskstats.
struct DiskStatistics {
  enum Field {
    reads,
    reads_merged,
    sectors_read,
    read_ms,
    writes,
    writes_merged,
    sectors_written,
    write_ms,
    in_flight,
    busy_ms,
    weighted_ms,
    field_count,
  };

  DeviceNumber device;
  std::string name;
  std::array<uint64_t, field_count> fields{};
};
/// Parses /proc/diskstats. `devices` is sorted by device number.
bool parse_diskstats(std::string_view text, std::vector<DiskStatistics>& devices);

}  // namespace cgmeter
