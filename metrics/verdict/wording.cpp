#include "metrics/verdict/wording.h"

#include <fmt/core.h>

#include <array>

namespace cgmeter {

std::string say_percent(double share) {
  return share > 0 && share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * share);
}

std::string say_part(double share) {
  return share >= 0.995 ? "all" : say_percent(share);
}

std::string say_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, kUnits.at(unit));
}

std::string say_duration(double seconds) {
  if (seconds >= 0.9995) return fmt::format("{:.1f} s", seconds);
  return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3)
                              : fmt::format("{:.3g} µs", seconds * 1e6);
}

std::string say_cpus(double cpus) {
  return fmt::format("{:.2f} CPUs", cpus);
}

std::string say_times(double count) {
  return count == 1 ? "once" : fmt::format("{:.0f} times", count);
}

}  // namespace cgmeter
