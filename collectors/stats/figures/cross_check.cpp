#include "collectors/stats/figures/cross_check.h"

#include <algorithm>

namespace cgmeter {

bool CrossCheck::accepts(Figures& by_bpf, Clock::time_point now) const {
  if (mismatch_ || checks_ < kFirstChecks || now - checked_at_ > std::chrono::minutes(1))
    return false;
  for (size_t i = 0; i < by_bpf.size(); ++i) {
    Number& value = by_bpf.at(i);
    if (!value || confirmed_[i]) continue;
    if (not_in_files_[i] && !in_files_[i]) {
      value.reset();
    } else if (!in_files_[i] || *value != 0) {
      return false;
    }
  }
  return true;
}

Figures CrossCheck::compare(const std::function<Figures()>& read_files,
                            const std::function<std::optional<Figures>()>& read_bpf,
                            Clock::time_point now, bool is_memory) {
  const Figures none{};
  FigureBits agreed;
  Figures after = read_files();
  for (int tries = 1; after != none; ++tries) {
    const std::optional<Figures> by_bpf = read_bpf();
    const Figures before = std::exchange(after, read_files());
    // If BPF or the files return nothing, the cgroup may be in the middle of its removal.
    if (!by_bpf || after == none) break;
    for (size_t i = 0; i < agreed.size(); ++i) {
      if (!agreed[i]) agreed[i] = learn(i, before.at(i), by_bpf->at(i), after.at(i), is_memory);
      if (!agreed[i] && tries == kTries) mismatch_ = {i, by_bpf->at(i), after.at(i)};
    }
    if (!agreed.all() && !mismatch_) continue;
    checks_ = std::min(checks_ + 1, kFirstChecks);
    checked_at_ = now;
    break;
  }
  return after;
}

void CrossCheck::compare_split(const cpu_time_figures& by_bpf, const cpu_time_figures& in_files) {
  constexpr uint64_t kRounding = 10'000'000;  // a tick of cpuacct.stat
  const Number found = by_bpf.user;
  const Number shown = in_files.user;
  if (!found || !shown || by_bpf.usage != in_files.usage) return;  // a task ran in between
  if (std::max(*found, *shown) - std::min(*found, *shown) > kRounding)
    mismatch_ = {offsetof(cpu_time_figures, user) / sizeof(Number), found, shown};
}

bool CrossCheck::learn(size_t figure, Number before, Number by_bpf, Number after, bool is_memory) {
  if (!before && !after) {
    if (by_bpf) not_in_files_.set(figure);
    return true;
  }
  if (!before || !after || !by_bpf) return false;
  const auto [low, high] = std::minmax(*before, *after);
  const uint64_t slack = is_memory ? low / 64 : 0;
  if (*by_bpf < low - slack || *by_bpf > high + slack) return false;
  in_files_.set(figure);
  if (by_bpf != 0U) confirmed_.set(figure);
  return true;
}

}  // namespace cgmeter
