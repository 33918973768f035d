#pragma once

#include <cstdint>
#include <optional>

namespace cgmeter {

/// This process's resource usage, for the process_* metric families.
struct ProcessUsage {
  double cpu_seconds = 0;
  std::optional<uint64_t> resident_bytes;
  std::optional<uint64_t> virtual_bytes;
  std::optional<uint64_t> open_descriptors;
};

ProcessUsage read_process_usage();

}  // namespace cgmeter
