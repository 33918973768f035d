#pragma once

#include <bitset>
#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "collectors/stats/figures/figure_reader.h"

namespace cgmeter {

/// Decides whether BPF's figures of one set may be served, by comparing them with the files.
///
/// A comparison is due for the first few cgroups, for the first that has a figure, for the first
/// in which it is not zero, and then once a minute. One mismatch ends the trust for good.
class CrossCheck {
 public:
  static constexpr int kFirstChecks = 8;
  /// A gauge that changes all the time is between two reads of it in one try of three.
  static constexpr int kTries = 32;

  struct Mismatch {
    size_t figure;
    Number by_bpf;
    Number in_file;
  };

  /// Removes the figures that this kernel's files don't have. Returns whether the rest may be
  /// served without a comparison.
  bool accepts(Figures& by_bpf, Clock::time_point now) const;
  /// Checks that each of BPF's figures lies between two reads of the files. Returns the last read.
  /// With `is_memory`, within a 64th of that: an open file is itself charged to its reader's
  /// cgroups.
  Figures compare(const std::function<Figures()>& read_files,
                  const std::function<std::optional<Figures>()>& read_bpf, Clock::time_point now,
                  bool is_memory = false);
  /// Reading a file of CPU time stores its split into user and system, which BPF then only repeats.
  /// So this takes BPF's figures from before that.
  void compare_split(const Figures& by_bpf, const Figures& in_files);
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
