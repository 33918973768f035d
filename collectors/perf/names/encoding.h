#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string>

#include "collectors/perf/host/topology.h"

namespace cgmeter {

/// This host lacks something that an event needs. The same configuration may be valid on another
/// host, so unlike BadInput this error doesn't make a start or a reload fail.
class HostLacks : public Failure {
 public:
  explicit HostLacks(std::string message, std::string remedy = {})
      : Failure({0, std::move(message), std::move(remedy)}) {}
};

/// An event as one PMU understands it.
struct Encoding {
  std::string pmu;  ///< "software" for the kernel's own events
  PmuKind kind = PmuKind::software;
  uint32_t type = 0;
  std::array<uint64_t, 3> config{};
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;
  bool exclude_host = false;
  bool exclude_guest = false;
  bool exclude_idle = false;

  bool operator==(const Encoding&) const = default;

  /// The attributes for counting this event in a group. Sets only the exclude bits that were asked
  /// for, because many uncore PMUs reject an event with any exclude bit.
  perf_event_attr attributes() const {
    perf_event_attr attr{};
    attr.size = PERF_ATTR_SIZE_VER1;  // up to config2; every kernel knows it
    attr.type = type;
    attr.config = config[0];
    attr.config1 = config[1];
    attr.config2 = config[2];
    attr.exclude_user = exclude_user;
    attr.exclude_kernel = exclude_kernel;
    attr.exclude_hv = exclude_hypervisor;
    attr.exclude_host = exclude_host;
    attr.exclude_guest = exclude_guest;
    attr.exclude_idle = exclude_idle;
    attr.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attr;
  }
};

}  // namespace cgmeter
