#pragma once

#include <string_view>
#include <vector>

#include "config/settings.h"

namespace cgmeter {

inline constexpr size_t kMaxExtras = 64;

/// Parses the JSON list of perf.extra; empty text is an empty list. Throws BadInput.
std::vector<ExtraSettings> parse_perf_extra(std::string_view json);

}  // namespace cgmeter
