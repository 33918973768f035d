#pragma once

#include <linux/perf_event.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "collectors/perf/host/kernel.h"

namespace cgmeter::test {

inline constexpr int kGuestCounters = 7;  // six general ones, and one for cycles only

/// Cycle counters that are never multiplexed: the truth, or what starves everyone else.
class Pinned {
 public:
  /// A reference for the cgroup in `directory`, on both CPUs.
  explicit Pinned(const std::string& directory) {
    const Fd cgroup = open_at(AT_FDCWD, directory.c_str());
    for (const int cpu : {0, 1}) open(cgroup.get(), cpu);
  }

  /// Takes `count` counters on each CPU.
  explicit Pinned(int count) {
    for (int i = 0; i < 2 * count; ++i) open(-1, i % 2);
  }

  /// Since the previous call.
  double take_cycles() {
    uint64_t total = 0;
    for (const Fd& event : events_) {
      std::array<uint64_t, 1> value{};
      if (system_perf_kernel().read(event.get(), value) <= 0)
        throw std::runtime_error("the reference lost its counter");
      total += value[0];
    }
    return static_cast<double>(total - std::exchange(taken_, total));
  }

  /// The same, after at least that much work. Throws on far too few, as a dead reference would
  /// agree with dead counters. A cycle is a nanosecond, but the PMU stops while the kernel rotates.
  double take_cycles_of(std::chrono::nanoseconds work) {
    const double cycles = take_cycles();
    if (cycles < 0.9 * static_cast<double>(work.count()))
      throw std::runtime_error("the reference counted only " + std::to_string(cycles));
    return cycles;
  }

 private:
  void open(int cgroup_fd, int cpu) {
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.pinned = true;
    events_.push_back(system_perf_kernel().open(attr, cgroup_fd, cpu, -1));
    if (!events_.back())
      throw std::runtime_error(system_error(errno, "can't pin a counter").message);
  }

  std::vector<Fd> events_;
  uint64_t taken_ = 0;
};

/// "cN" for the Nth of many events that all count cycles, so that each has a known truth.
inline std::string cycle_name(int number) {
  return "c" + std::to_string(number);
}

/// Those from `first` on, for --perf.events.
inline std::string cycle_events(int count, int first = 0) {
  std::string events;
  for (int i = first; i < first + count; ++i) {
    events += (i > first ? ",cpu/event=0x11,name=" : "cpu/event=0x11,name=") + cycle_name(i) + "/";
  }
  return events;
}

}  // namespace cgmeter::test
