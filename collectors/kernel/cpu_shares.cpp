#include "collectors/kernel/cpu_shares.h"

#include <algorithm>
#include <cmath>

namespace cgmeter {
namespace {

constexpr uint64_t kMinShares = 2;
constexpr uint64_t kMaxShares = 262144;
constexpr uint64_t kMaxWeight = 10000;

}  // namespace

uint64_t weight_of_shares(uint64_t shares, WeightFormula formula) {
  shares = std::clamp(shares, kMinShares, kMaxShares);
  if (formula == WeightFormula::linear)
    return 1 + (shares - kMinShares) * (kMaxWeight - 1) / (kMaxShares - kMinShares);
  const double x = std::log2(static_cast<double>(shares));
  return static_cast<uint64_t>(std::ceil(std::pow(10, (x - 1) * (x + 126) / 612)));
}

uint64_t shares_of_weight(uint64_t weight, WeightFormula formula) {
  weight = std::clamp<uint64_t>(weight, 1, kMaxWeight);
  if (formula == WeightFormula::linear)
    return kMinShares + (weight - 1) * (kMaxShares - kMinShares) / (kMaxWeight - 1);
  // Solves log10(weight) = (x - 1)(x + 126) / 612 for x = log2(shares).
  const double x = (std::sqrt(16129 + 2448 * std::log10(static_cast<double>(weight))) - 125) / 2;
  return static_cast<uint64_t>(std::llround(std::exp2(x)));
}

}  // namespace cgmeter
