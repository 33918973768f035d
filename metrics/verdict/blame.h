#pragma once

#include "metrics/verdict/holdups.h"

namespace cgmeter {

/// Splits a workload's loss (seconds of waiting, or evicted bytes) among the culprits: the
/// workloads that were measured to cause the loss.
class Blame {
 public:
  /// `whole` is the part of the loss that others caused, whether or not they could be identified.
  /// It has the same unit as the culprits' amounts.
  Blame(const Inquiry& inquiry, std::vector<Contributor> culprits, double whole);
  /// Takes the culprits from the increases of `by_culprit`, a family made by all_culprits_of().
  Blame(const Inquiry& inquiry, const Family& by_culprit, double whole);

  /// The culprits, the worst first. Omits any that caused 5% of `whole` or less, and keeps at most
  /// Inquiry::max_culprits.
  const std::vector<Contributor>& culprits() const { return culprits_; }
  /// The culprit that caused more than half of `whole`, or null.
  const Contributor* majority_culprit() const;
  /// The culprit's counters, or null if the filters leave the culprit out.
  const CgroupInterval* cgroup_of(const Contributor& culprit) const;
  std::string name_of(const Contributor& culprit) const;

  /// A clause for a summary, such as ", 90% of that behind backup". The percentage is the worst
  /// culprit's part of `loss`. Empty if that part is under 20%.
  std::string headline(double loss, std::string_view preposition) const;
  /// Sets the holdup's culprits, and adds a sentence of evidence for each: the culprit's name,
  /// followed by what `describe` returns. Adds a further sentence if more than half of `whole` has
  /// no identified culprit. `loss` is the amount that corresponds to Holdup::share, and is used to
  /// compute each culprit's share. Pass 0 if the culprits' amounts are in another unit than that
  /// loss.
  void add_to(Holdup& holdup, double loss,
              const std::function<std::string(const Contributor&)>& describe) const;

 private:
  const Inquiry& inquiry_;
  std::vector<Contributor> culprits_;
  double whole_;
  double named_ = 0;
};

/// Advice suggests limiting a culprit only if it used more than this many times its fair share.
inline constexpr double kFairMargin = 1.25;

/// Adds the suspects, and a sentence that lists them.
void add_suspects(const Inquiry& inquiry, std::vector<Contributor> suspects,
                  std::string_view what_they_did, Holdup& holdup);

}  // namespace cgmeter
