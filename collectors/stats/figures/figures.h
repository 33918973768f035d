// Conversions between a set's struct of named figures and the array that BPF fills and CrossCheck
// compares.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "collectors/kernel/cgroup_parse.h"
#include "collectors/stats/figures/figure_sets.h"

namespace cgmeter {

/// Any figure_set, for code that treats all figures alike.
using Figures = std::array<Number, MAX_FIGURES>;

template <typename Set>
using FieldsOf = std::array<Number, sizeof(Set) / sizeof(Number)>;

template <typename Set>
Figures as_figures(const Set& set) {
  Figures figures;
  std::ranges::copy(std::bit_cast<FieldsOf<Set>>(set), figures.begin());
  return figures;
}

template <typename Set>
Set as_set(const Figures& figures) {
  FieldsOf<Set> fields;
  std::copy_n(figures.begin(), fields.size(), fields.begin());
  return std::bit_cast<Set>(fields);
}

/// Combines two sets field by field.
template <typename Set, typename Combine>
Set combine_sets(const Set& first, const Set& second, Combine combine) {
  Figures figures;
  std::ranges::transform(as_figures(first), as_figures(second), figures.begin(), combine);
  return as_set<Set>(figures);
}

inline Figures figures_from_bpf(std::span<const __u64> values) {
  Figures figures;
  std::ranges::transform(values, figures.begin(), [](uint64_t value) {
    return value == FIGURE_ABSENT ? Number() : Number(value);
  });
  return figures;
}

/// Rounds down to a multiple of `unit`. BPF reads nanoseconds, but the files show whole
/// microseconds or ticks.
inline Number round_down(Number value, uint64_t unit) {
  return value ? Number(*value - *value % unit) : value;
}

}  // namespace cgmeter
