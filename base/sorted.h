#pragma once

#include <algorithm>
#include <vector>

namespace cgmeter {

inline void sort_unique(std::vector<int>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

}  // namespace cgmeter
