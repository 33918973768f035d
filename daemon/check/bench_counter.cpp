#include "daemon/check/bench_counter.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/cpu_time.h"

namespace cgmeter {
namespace {

/// Indexes of the 64-bit words that read() returns for a group: nr, time_enabled, time_running, and
/// then each member's value.
constexpr size_t kRunningWord = 2;
constexpr size_t kFirstValueWord = 3;

/// Opens the group's events for the calling thread (an uncore group for the whole CPU), and returns
/// the leader first. Calls perf_event_open() directly, because PerfKernel opens events only for
/// cgroups and whole CPUs.
Result<std::vector<Fd>> open_for_thread(const CounterGroup& group, int cpu) {
  const bool per_thread = group.kind != PmuKind::uncore;
  std::vector<Fd> events;
  for (const CounterGroup::Member& member : group.members) {
    const bool leads = events.empty();
    perf_event_attr attr = member.encoding.attributes();
    attr.disabled = leads;
    // A pinned group is never multiplexed, even with the groups of a running daemon.
    attr.pinned = leads && per_thread;
    attr.exclusive = false;
    Fd event(static_cast<int>(retry_interrupted([&] {
      return ::syscall(SYS_perf_event_open, &attr, per_thread ? 0 : -1, cpu,
                       leads ? -1 : events.front().get(), PERF_FLAG_FD_CLOEXEC);
    })));
    if (!event) {
      const int error = errno;
      return system_error(error, fmt::format("can't open '{}' on CPU {}", member.event, cpu));
    }
    events.push_back(std::move(event));
  }
  if (!system_perf_kernel().enable(events.front().get())) {
    return system_error(errno, "can't start it");
  }
  return events;
}

}  // namespace

Result<std::vector<BenchCount>> count_bench(const CounterGroup& group, int cpu,
                                            Microbenchmark& benchmark, int runs) {
  const Result<std::vector<Fd>> events = open_for_thread(group, cpu);
  if (!events) return events.error();
  // read() returns 0 bytes for a pinned group that could not be scheduled on the PMU.
  const auto read = [&](std::vector<uint64_t>& words) {
    return system_perf_kernel().read(events->front().get(), words) ==
           static_cast<ssize_t>(words.size() * sizeof(uint64_t));
  };

  std::vector<uint64_t> before(kFirstValueWord + events->size());
  std::vector<uint64_t> after = before;
  std::vector<BenchCount> counts(events->size());
  auto shortest = std::chrono::nanoseconds::max();
  for (int run = 0; run < runs; ++run) {
    benchmark.prepare();
    const bool started = read(before);
    const std::chrono::nanoseconds start = cpu_time();
    const uint64_t work = benchmark.run();
    const std::chrono::nanoseconds elapsed = cpu_time() - start;
    if (!read(after) || !started || after[kRunningWord] == before[kRunningWord]) {
      return Error{EBUSY, "it got no counters",
                   "Make the group smaller, or free a counter: the NMI watchdog "
                   "(kernel.nmi_watchdog) pins one"};
    }
    // Take the longer of the two times: only perf's time_running includes interrupts, and only the
    // scheduler's CPU time includes the time to wake up.
    const std::chrono::nanoseconds running(after[kRunningWord] - before[kRunningWord]);
    const std::chrono::nanoseconds length = std::max(running, elapsed);
    if (length >= shortest) continue;
    shortest = length;
    for (size_t i = 0; i < counts.size(); ++i) {
      counts[i] = {static_cast<double>(after[kFirstValueWord + i] - before[kFirstValueWord + i]),
                   static_cast<double>(work), std::chrono::duration<double>(elapsed).count()};
    }
  }
  return counts;
}

}  // namespace cgmeter
