#include "metrics/count.h"

#include <algorithm>

namespace cgmeter {
namespace {

uint64_t saturating_sum(uint64_t a, uint64_t b) {
  return a + std::min(b, UINT64_MAX - a);
}

uint64_t advance(uint64_t now, uint64_t before) {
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
  return {advance(now.value, before.value), advance(now.enabled, before.enabled),
          advance(now.running, before.running)};
}

double measured_share(const Count& count) {
  if (count.enabled == 0) return 0;
  return std::min(1.0, static_cast<double>(count.running) / static_cast<double>(count.enabled));
}

}  // namespace cgmeter
