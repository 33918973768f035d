// Splits the total time of a workload's threads by what the threads were doing. States that a
// counter measures get the counter's value. The remaining time is divided among the other states in
// proportion to their samples.
#include <algorithm>
#include <numeric>

#include "metrics/families.h"
#include "metrics/verdict/holdups.h"

namespace cgmeter {
namespace {

constexpr auto kTimeWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cpu_wait", "waiting for a CPU"},
    {"steal", "lost to the hypervisor"},
    {"interrupts", "lost to interrupts"},
    {"io", "waiting for I/O"},
    {"reclaim", "reclaiming memory"},
    {"memory_high", "paused for passing memory.high"},
    {"dirty_pages", "paused until dirty pages were written"},
    {"kernel", "blocked in the kernel"},
    {"stopped", "frozen or stopped"},
    {"uninterruptible", "blocked on I/O, on memory or in the kernel"},
    {"file_lock", "waiting for a file lock"},
    {"futex", "asleep on a futex: idle, or queueing for a mutex"},
    {"events", "asleep in epoll, poll or io_uring"},
    {"input", "asleep in a read or an accept"},
    {"timer", "asleep on a timer"},
    {"child", "waiting for a child process"},
    {"other_sleep", "asleep in another system call"},
    {"unknown_sleep", "asleep, for a cause that wasn't seen"},
    {"unknown", "not seen"},
});

/// In the order of Sleep.
constexpr auto kSleepKeys = std::to_array<std::string_view>(
    {"file_lock", "futex", "events", "input", "timer", "child", "other_sleep", "unknown_sleep"});
static_assert(kSleepKeys.size() == static_cast<size_t>(Sleep::unknown) + 1);

void add_part(std::vector<TimePart>& parts, std::string_view key, double seconds) {
  if (seconds > 0) parts.push_back({key, seconds});
}

double seconds_in(const std::vector<TimePart>& parts) {
  return std::transform_reduce(parts.begin(), parts.end(), 0.0, std::plus(),
                               [](const TimePart& part) { return part.seconds; });
}

std::vector<TimePart> measured_parts(const CgroupInterval& workload, double run) {
  std::vector<TimePart> parts;
  add_part(parts, "running", run - workload.increase(kReclaimOnCpu).value_or(0));
  add_part(parts, "cpu_wait", workload.waits().value_or(ByWaitCause<double>()).sum());
  add_part(parts, "steal", workload.increase_with(kCpuLost, {"cause", "steal"}));
  add_part(parts, "interrupts", workload.increase_with(kCpuLost, {"cause", "interrupts"}));
  const auto blocked = workload.blocked().value_or(ByBlockedCause<double>());
  for (size_t i = 0; i < blocked.size(); ++i)
    add_part(parts, kBlockedCauseNames.at(i), blocked.at(i));
  return parts;
}

/// The sampled time in each state that measured_parts() has no counter for.
std::vector<TimePart> sampled_parts(const CgroupInterval& workload, const Observation& observation,
                                    double run) {
  std::vector<TimePart> parts;
  for (const auto& [sleep, seconds] : observation.sleeps)
    add_part(parts, kSleepKeys.at(static_cast<size_t>(sleep)), seconds);
  if (!workload.waits()) add_part(parts, "cpu_wait", observation.runnable - run);
  if (workload.blocked()) return parts;
  add_part(parts, "uninterruptible", observation.uninterruptible);
  add_part(parts, "stopped", observation.stopped_by_signal);
  return parts;
}

}  // namespace

std::string_view time_part_words(std::string_view key) {
  const auto* found =
      std::ranges::find_if(kTimeWords, [&](const auto& each) { return each.first == key; });
  return found != kTimeWords.end() ? found->second : key;
}

std::vector<TimePart> split_thread_time(const CgroupInterval& workload,
                                        const Observation& observation) {
  const double run = workload.increase(kCpuUsage).value_or(observation.runnable);
  std::vector<TimePart> parts = measured_parts(workload, run);
  const std::vector<TimePart> sampled = sampled_parts(workload, observation, run);
  // Sampling can miss short-lived threads that the counters include, so `rest` may be negative.
  // add_part() then adds nothing.
  const double rest = observation.thread_seconds - seconds_in(parts);
  for (const TimePart& part : sampled)
    add_part(parts, part.key, rest * part.seconds / seconds_in(sampled));
  if (sampled.empty()) add_part(parts, "unknown", rest);
  std::ranges::stable_sort(parts, std::greater(), &TimePart::seconds);
  return parts;
}

}  // namespace cgmeter
