#pragma once

#include <cstddef>

#include "collectors/runtime/state_parsers.h"
#include "config/settings.h"

namespace cgmeter {

// Limits on one container's labels, because whoever builds an image chooses its labels, and each
// label is repeated on every series. Environment variables have the same limits, counted
// separately.
inline constexpr size_t kMaxRuntimeLabels = 100;        ///< the number of labels
inline constexpr size_t kMaxRuntimeKeyBytes = 256;      ///< a longer key is left out
inline constexpr size_t kMaxRuntimeValueBytes = 1024;   ///< a longer value is truncated
inline constexpr size_t kMaxRuntimeLabelBytes = 16384;  ///< all names and values together

/// The container with the labels and variables that the settings allow, within the limits above.
/// Keys are taken in byte order, and the first wins if two map to the same label name.
Container export_container(const ContainerState& state, const RuntimeSettings& settings);

}  // namespace cgmeter
