#pragma once

#include <cstdint>

namespace cgmeter {

/// Users ask for CPU shares, from 2 to 262144, and cgroup v2 takes a weight, from 1 to 10000. These
/// are the two conversions in use.
enum class WeightFormula {
  linear,  ///< the kubelet, runc before 1.3.2 and crun before 1.23: 1024 shares are weight 39
  curved,  ///< later runtimes; log(weight) is quadratic in log(shares): 1024 shares are weight 100
};

uint64_t weight_of_shares(uint64_t shares, WeightFormula formula);
/// The approximate inverse of weight_of_shares(). Several share values map to one weight, so the
/// result is accurate only to one step of the weight.
uint64_t shares_of_weight(uint64_t weight, WeightFormula formula);

}  // namespace cgmeter
