#pragma once

#include <cstdint>

namespace cgmeter {

/// Users ask for CPU shares, from 2 to 262144, and cgroup v2 takes a weight, from 1 to 10000. These
/// are the two conversions in use.
enum class WeightFormula {
  linear,  ///< the kubelet's, and that of runc before 1.3.2 and crun before 1.23: 1024 is 39
  curved,  ///< that of later runtimes, quadratic in the logarithms: 1024 is 100
};

uint64_t weight_of_shares(uint64_t shares, WeightFormula formula);
/// Weights are coarser than shares, so this is the inverse only within one step of the weight.
uint64_t shares_of_weight(uint64_t weight, WeightFormula formula);

}  // namespace cgmeter
