#pragma once

#include "metrics/verdict/holdups.h"

namespace cgmeter {

/// A loss, split among the workloads that were measured to cause it.
class Blame {
 public:
  /// `whole` is the part of the loss that others caused, with or without a name.
  Blame(const Inquiry& inquiry, std::vector<Contributor> culprits, double whole);
  /// From a family that all_culprits_of() has made.
  Blame(const Inquiry& inquiry, const Family& by_culprit, double whole);

  /// The worst first, without those that caused a trifle.
  const std::vector<Contributor>& culprits() const { return culprits_; }
  /// The culprit that caused most of the whole, or null.
  const Contributor* chief() const;
  /// The culprit's counters, or null if the filters leave the culprit out.
  const CgroupInterval* cgroup_of(const Contributor& culprit) const;
  std::string name_of(const Contributor& culprit) const;

  /// ", 90% of that behind backup", where `loss` is what "that" stands for. Empty if no culprit
  /// stands out.
  std::string headline(double loss, std::string_view preposition) const;
  /// Sets the holdup's culprits. Adds a sentence of evidence for each, which is the culprit's name
  /// followed by what `describe` returns, and says so if most of the whole has no name. `loss` is
  /// the amount that Holdup::share stands for, or 0 if that has another unit.
  void add_to(Holdup& holdup, double loss,
              const std::function<std::string(const Contributor&)>& describe) const;

 private:
  const Inquiry& inquiry_;
  std::vector<Contributor> culprits_;
  double whole_;
  double named_ = 0;
};

/// A culprit is at fault only if it took more than this many times its due.
inline constexpr double kFairMargin = 1.25;

/// Adds the suspects, and a sentence that lists them.
void add_suspects(const Inquiry& inquiry, std::vector<Contributor> suspects,
                  std::string_view what_they_did, Holdup& holdup);

}  // namespace cgmeter
