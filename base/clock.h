#pragma once

#include <chrono>

namespace cgmeter {

using Clock = std::chrono::steady_clock;

}  // namespace cgmeter
