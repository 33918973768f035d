#pragma once

#include <bitset>
#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "collectors/stats/figures/figure_reader.h"

namespace cgmeter {

/// Decides whether the values that BPF reads for one figure_set may be exported, by comparing them
/// with the cgroup files.
///
/// A comparison is made for the first kFirstChecks cgroups, for the first cgroup that has a given
/// figure, for the first cgroup in which that figure is not 0, and then once a minute. After one
/// mismatch the set is always read from the files.
class CrossCheck {
 public:
  static constexpr int kFirstChecks = 8;
  /// For a gauge that changes constantly, BPF's value lies between the two reads of the file in
  /// only one try of three. So only this many failed tries in a row count as a mismatch.
  static constexpr int kTries = 32;

  struct Mismatch {
    size_t figure;  ///< an index in Figures
    Number by_bpf;
    Number in_file;
  };

  /// Removes from `by_bpf` the figures that this kernel's files don't have. Returns whether the
  /// remaining figures may be exported without calling compare().
  bool accepts(Figures& by_bpf, Clock::time_point now) const;
  /// Checks that each figure from BPF lies between the values from a read of the files before and a
  /// read after. Returns the last read of the files. With `is_memory` a figure may be off by 1/64,
  /// because opening a file charges memory to the reader's own cgroups.
  Figures compare(const std::function<Figures()>& read_files,
                  const std::function<std::optional<Figures>()>& read_bpf, Clock::time_point now,
                  bool is_memory = false);
  /// Checks the split of CPU time into user and system time. Reading cpu.stat makes the kernel
  /// store its split in prev_cputime, and BPF would then only repeat the stored split. So `by_bpf`
  /// must have been read before the files.
  void compare_split(const cpu_time_figures& by_bpf, const cpu_time_figures& in_files);
  const std::optional<Mismatch>& mismatch() const { return mismatch_; }

 private:
  using FigureBits = std::bitset<MAX_FIGURES>;

  /// Returns whether BPF and the files agree on the figure at index `figure`, and records whether
  /// the files have that figure.
  bool learn(size_t figure, Number before, Number by_bpf, Number after, bool is_memory);

  int checks_ = 0;
  Clock::time_point checked_at_;
  FigureBits in_files_;
  FigureBits not_in_files_;
  FigureBits confirmed_;  // have agreed with the files at a nonzero value
  std::optional<Mismatch> mismatch_;
};

}  // namespace cgmeter
