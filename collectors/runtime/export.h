#pragma once

#include <cstddef>

#include "collectors/runtime/state_parsers.h"
#include "config/settings.h"

namespace cgmeter {

// Whoever builds an image chooses its labels, and each one is repeated on every series.
inline constexpr size_t kMaxRuntimeLabels = 100;        ///< the same again for variables
inline constexpr size_t kMaxRuntimeKeyBytes = 256;      ///< a longer key is left out
inline constexpr size_t kMaxRuntimeValueBytes = 1024;   ///< a longer value is cut
inline constexpr size_t kMaxRuntimeLabelBytes = 16384;  ///< all labels; the same for variables

/// The container with the labels and variables that the settings allow, within the limits above.
/// Keys are taken in byte order, and the first wins if two map to the same label name.
Container export_container(const ContainerState& state, const RuntimeSettings& settings);

}  // namespace cgmeter
