#include "metrics/count.h"

#include <algorithm>

namespace cgmeter {
namespace {

uint64_t saturating_sum(uint64_t a, uint64_t b) {
  return a + std::min(b, UINT64_MAX - a);
}

uint64_t saturating_difference(uint64_t now, uint64_t before) {
  return now > before ? now - before : 0;
}

}  // namespace

Count& Count::operator+=(const Count& other) {
  value = saturating_sum(value, other.value);
  enabled = saturating_sum(enabled, other.enabled);
  running = saturating_sum(running, other.running);
  return *this;
}

Count difference(const Count& now, const Count& before) {
  return {saturating_difference(now.value, before.value),
          saturating_difference(now.enabled, before.enabled),
          saturating_difference(now.running, before.running)};
}

double measured_share(const Count& count) {
  if (count.enabled == 0) return 0;
  return std::min(1.0, static_cast<double>(count.running) / static_cast<double>(count.enabled));
}

}  // namespace cgmeter
