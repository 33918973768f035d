#pragma once

#include <array>
#include <string_view>

namespace cgmeter {

struct CollectorName {
  std::string_view name;
  bool on_by_default;
  std::string_view cadvisor_name;  ///< in -enable_metrics and -disable_metrics; empty if always on
  std::string_view help;
};

inline constexpr auto kCollectorNames = std::to_array<CollectorName>({
    {"perf", true, "perf_event", "perf events"},
#define CGMETER_COLLECTOR(name, ...) {#name, __VA_ARGS__},
#include "config/collectors.h"
#undef CGMETER_COLLECTOR
});

}  // namespace cgmeter
