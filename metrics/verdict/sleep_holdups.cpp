// Time spent frozen or stopped, and uninterruptible sleeps that are for neither memory nor I/O.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "metrics/verdict/holdups.h"
#include "metrics/verdict/knobs.h"

namespace cgmeter {
namespace {

Holdup stopped_holdup(const Inquiry& inquiry, const LostTime& lost) {
  const std::string thaw = fmt::format("Thaw it ({})", name_of(Knob::thaw, inquiry.workload));
  Holdup holdup{Holdup::stopped, lost.share};
  std::string_view how = "frozen or stopped";
  holdup.remedy = thaw + ", or send its processes SIGCONT.";
  if (inquiry.observation != nullptr && inquiry.observation->stopped_by_signal > lost.seconds / 2) {
    how = "stopped by a signal or a debugger";
    holdup.remedy = "Send its stopped processes SIGCONT, or end the debugger.";
  } else if (inquiry.observation != nullptr) {
    how = "frozen";
    holdup.remedy = thaw + ", or the cgroup above it that is frozen.";
  }
  holdup.summary = fmt::format("It was {} {}.", how, lost.words());
  holdup.evidence.push_back(fmt::format("On average {:.1f} of its threads were.",
                                        lost.seconds / inquiry.workload.seconds()));
  return holdup;
}

Holdup kernel_wait_holdup(const Inquiry& inquiry, const LostTime& lost) {
  constexpr size_t kMaxPlaces = 3;
  Holdup holdup{Holdup::kernel_wait,
                lost.share,
                fmt::format("It was blocked in the kernel {}.", lost.words()),
                {},
                "Read /proc/PID/stack of a thread in state D. Common causes are a hung or frozen "
                "filesystem, a journal, and a lock that its own threads share."};
  if (inquiry.observation == nullptr) return holdup;
  std::vector<std::pair<double, std::string>> places;
  for (const auto& [function, seconds] : inquiry.observation->seconds_by_wchan) {
    if (seconds >= kMinShare * lost.seconds) places.emplace_back(seconds, function);
  }
  std::ranges::sort(places, std::greater());
  places.resize(std::min(places.size(), kMaxPlaces));
  for (const auto& [seconds, function] : places)
    holdup.evidence.push_back(
        fmt::format("Its threads slept in {}() for {:.2f} s.", function, seconds));
  return holdup;
}

}  // namespace

void judge_sleeps(const Inquiry& inquiry) {
  const auto blocked = inquiry.workload.blocked();
  if (!blocked && !inquiry.workload.subject().gone)
    inquiry.verdict.unseen.emplace_back("whether it is frozen, or blocked in the kernel,");
  const double signalled =
      inquiry.observation != nullptr ? inquiry.observation->stopped_by_signal : 0;
  const LostTime stopped =
      inquiry.work.of_threads(blocked ? blocked->of(BlockedCause::stopped) : signalled);
  if (stopped.is_significant) inquiry.add(stopped_holdup(inquiry, stopped));
  const LostTime in_kernel =
      inquiry.work.of_threads(blocked ? blocked->of(BlockedCause::kernel) : 0);
  if (in_kernel.is_significant) inquiry.add(kernel_wait_holdup(inquiry, in_kernel));
}

}  // namespace cgmeter
