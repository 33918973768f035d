#include "collectors/sched/culprits.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace cgmeter {
namespace {

constexpr double kRecentSeconds = 1;
constexpr double kLastingSeconds = 60;
/// By which a newcomer must be worse than all who are named, to be named at once.
constexpr double kLeadOfWorst = 1.1;
/// By which it must be worse than the least of them, to take that one's place in the long run.
constexpr double kLeadOverLeast = 2;
constexpr size_t kMaxSuspects = 32;
/// Where a culprit is forgotten. A hog takes a quarter of an hour to get there.
constexpr double kFadedSeconds = 1e-5;

/// An exponentially fading sum, after `seconds` over which `amount` came in evenly.
double fade(double sum, double amount, double seconds, double time_constant) {
  const double age = std::max(seconds / time_constant, 1e-9);
  return sum * std::exp(-age) - amount * std::expm1(-age) / age;
}

}  // namespace

void Culprits::update(std::span<const Blame> blames, uint64_t total_ns,
                      std::chrono::nanoseconds elapsed, size_t places) {
  score(blames, std::chrono::duration<double>(elapsed).count());
  choose(places);
  for (Suspect& suspect : suspects_) {
    const uint64_t ns = std::exchange(suspect.new_ns, 0);
    if (!suspect.is_named) continue;
    suspect.served_ns += ns;
    named_ns_ += ns;
  }
  // The total may be a moment ahead of the blames, which then catch up.
  other_ns_ = std::max(other_ns_, total_ns - std::min(total_ns, named_ns_));
  drop_faded();
}

std::vector<Culprits::Blame> Culprits::named() const {
  std::vector<Blame> named;
  for (const Suspect& suspect : suspects_) {
    if (suspect.is_named) named.push_back({suspect.labels, suspect.served_ns});
  }
  return named;
}

void Culprits::score(std::span<const Blame> blames, double seconds) {
  for (const Blame& blame : blames) {
    auto suspect = std::ranges::find(suspects_, blame.culprit, &Suspect::labels);
    if (suspect == suspects_.end()) suspect = suspects_.insert(suspect, {blame.culprit});
    suspect->new_ns += blame.ns;
  }
  for (Suspect& suspect : suspects_) {
    const double amount = static_cast<double>(suspect.new_ns) / 1e9;
    suspect.recent = fade(suspect.recent, amount, seconds, kRecentSeconds);
    suspect.lasting = fade(suspect.lasting, amount, seconds, kLastingSeconds);
  }
}

// The worst just now comes first, and then the others by the last minute. Those who are named have
// a head start in both.
void Culprits::choose(size_t places) {
  const bool is_full =
      std::cmp_greater_equal(std::ranges::count_if(suspects_, &Suspect::is_named), places);
  std::vector<Suspect*> eligible;
  for (Suspect& suspect : suspects_) {
    if (suspect.is_named || suspect.lasting >= kLeastSecondsToName) eligible.push_back(&suspect);
  }
  const auto rank = [&](const Suspect* suspect, double score, double lead) {
    if (suspect->is_named) return score * lead;
    return suspect->lasting >= kLeastSecondsToDisplace || !is_full ? score : -1;
  };
  std::ranges::stable_sort(eligible, std::greater(), [&](const Suspect* suspect) {
    return rank(suspect, suspect->lasting, kLeadOverLeast);
  });
  const auto worst = std::ranges::max_element(eligible, {}, [&](const Suspect* suspect) {
    return rank(suspect, suspect->recent, kLeadOfWorst);
  });
  if (worst != eligible.end()) std::rotate(eligible.begin(), worst, worst + 1);
  for (size_t i = 0; i < eligible.size(); ++i) eligible[i]->is_named = i < places;
}

void Culprits::drop_faded() {
  std::erase_if(suspects_, [](const Suspect& suspect) { return suspect.lasting < kFadedSeconds; });
  while (suspects_.size() > kMaxSuspects) {
    suspects_.erase(std::ranges::min_element(suspects_, {}, [](const Suspect& suspect) {
      return std::tuple(suspect.is_named, suspect.lasting);
    }));
  }
}

}  // namespace cgmeter
