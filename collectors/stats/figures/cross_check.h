#pragma once

#include <bitset>
#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "collectors/stats/figures/figure_reader.h"

namespace cgmeter {

/// Decides whether BPF's figures of one set may be served, by comparing them with the files.
///
/// A comparison is due for the first few cgroups, for the first cgroup that has a figure, for the
/// first in which that figure is not 0, and then once a minute. After one mismatch the set is
/// always read from the files.
class CrossCheck {
 public:
  static constexpr int kFirstChecks = 8;
  /// For a gauge that changes all the time, BPF's value lies between the two reads of the file in
  /// only one try of three. So it takes this many failures in a row to make a mismatch.
  static constexpr int kTries = 32;

  struct Mismatch {
    size_t figure;  ///< an index in Figures
    Number by_bpf;
    Number in_file;
  };

  /// Removes the figures that this kernel's files don't have. Returns whether the rest may be
  /// served without a comparison.
  bool accepts(Figures& by_bpf, Clock::time_point now) const;
  /// Checks that each of BPF's figures lies between two reads of the files. Returns the last read.
  /// With `is_memory` a figure may be off by 1/64, because opening a file charges memory to the
  /// reader's own cgroups.
  Figures compare(const std::function<Figures()>& read_files,
                  const std::function<std::optional<Figures>()>& read_bpf, Clock::time_point now,
                  bool is_memory = false);
  /// Reading cpu.stat makes the kernel store its split into user and system time, and BPF would
  /// then only repeat the stored split. So `by_bpf` must be from before the files were read.
  void compare_split(const cpu_time_figures& by_bpf, const cpu_time_figures& in_files);
  const std::optional<Mismatch>& mismatch() const { return mismatch_; }

 private:
  using FigureBits = std::bitset<MOST_FIGURES>;

  /// Returns whether that figure agrees.
  bool learn(size_t figure, Number before, Number by_bpf, Number after, bool is_memory);

  int checks_ = 0;
  Clock::time_point checked_at_;
  FigureBits in_files_;
  FigureBits not_in_files_;
  FigureBits confirmed_;  // with a value other than zero
  std::optional<Mismatch> mismatch_;
};

}  // namespace cgmeter
