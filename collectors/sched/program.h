#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "collectors/bpf/skeleton.h"
#include "collectors/sched/mapped_array.h"
#include "collectors/sched/sched_maps.h"
#include "collectors/tree/collector.h"

struct sched_bpf;

namespace cgmeter {

/// See sched_maps.h.
using Ticket = uint32_t;

inline uint32_t ticket_index(Ticket ticket) {
  return ticket & ((1U << TICKET_INDEX_BITS) - 1);
}

/// Reads a number that BPF programs may be writing.
inline uint64_t read_shared(__u64& number) {
  return std::atomic_ref(number).load();
}

/// The length of a step in the rings of peaks.
inline std::chrono::nanoseconds peak_step(const SchedSettings& settings) {
  return settings.peak_window / static_cast<int>(PEAK_STEPS_IN_WINDOW);
}

/// Before Linux 5.14, `nodelayacct` on a kernel without CONFIG_SCHEDSTATS leaves waits untimed. The
/// program still finds peaks there.
std::optional<Error> why_waits_are_untimed(const Paths& paths);

/// Owns sched.bpf.c, attached, and its maps.
class SchedProgram {
 public:
  static Result<std::unique_ptr<SchedProgram>> load(const CollectorContext& context);
  SchedProgram(const CollectorContext& context, Skeleton<sched_bpf> program);

  /// Has each CPU of --perf.cpus settle its waits and add its sums to the accounts. The others do
  /// that by themselves, at their next switch or tick.
  void flush();

  /// The keys under which the program finds the cgroup, as it is now.
  std::vector<workload_key> keys_of(const Cgroup& cgroup) const;
  /// From now on the tasks in and below that cgroup are the ticket's.
  void assign(const workload_key& key, Ticket ticket);
  /// Unless another ticket has the key by now, as after a rename on v1.
  void unassign(const workload_key& key, Ticket ticket);

  /// Clears the account at the ticket's index, and gives it to that ticket.
  void open_account(Ticket ticket);
  /// These are valid until the next open_account().
  sched_account& account(Ticket ticket) { return accounts_[ticket_index(ticket)]; }
  sched_latencies& latencies(Ticket ticket) { return latencies_[ticket_index(ticket)]; }

 private:
  int flush_on(int cpu);

  CollectorContext context_;
  Skeleton<sched_bpf> program_;
  MappedArray<sched_account> accounts_;
  MappedArray<sched_latencies> latencies_;
  uint64_t lost_threads_ = 0;
};

}  // namespace cgmeter
