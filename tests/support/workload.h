#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/fd.h"
#include "tests/support/process.h"
#include "tests/support/real_cgroups.h"

namespace cgmeter::test {

/// A process in a cgroup that does known work when it is told to, and between orders is blocked
/// on a socket. Each order returns when it has been carried out.
class Workload {
 public:
  using Microseconds = std::chrono::microseconds;

  /// By getrusage().
  struct Usage {
    double cpu_seconds = 0;
    double user_seconds = 0;
    double page_faults = 0;
  };

  Workload(const RealCgroups& cgroups, const std::string& name);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  ~Workload();

  pid_t pid() const { return pid_; }
  void pin_to(int cpu) const { pin_process(pid_, cpu); }
  /// All its CPU time so far, as getrusage() has it. That includes taking and answering orders.
  double cpu_seconds() const;

  // These return what the order itself used.

  /// Burns that much CPU time in user mode.
  Usage spin(Microseconds time) const { return order({Order::burn_cpu, time.count(), 1, 0}); }
  Usage bursts(int count, Microseconds on, Microseconds off) const {
    return order({Order::burn_cpu, on.count(), count, off.count()});
  }
  /// The same, but each burst starts exactly `period` after the one before, whatever waking costs.
  Usage periodic_bursts(int count, Microseconds on, Microseconds period) const {
    return order({Order::burn_cpu, on.count(), count, 0, period.count()});
  }
  /// Faults in that many fresh pages, and frees them.
  Usage touch(int64_t pages) const { return order({Order::fault_pages, pages, 1, 0}); }
  /// Faults in that many fresh pages, and keeps them until the process ends.
  Usage hold(int64_t pages) const { return order({Order::keep_pages, pages, 1, 0}); }

  // These return at once.

  void spin_forever() const { send({Order::burn_cpu, 1'000'000, INT32_MAX, 0}); }
  void touch_forever() const { send({Order::fault_pages, 256, INT32_MAX, 0}); }
  void grow_forever() const { send({Order::keep_pages, 256, INT32_MAX, 0}); }

  /// Waits for its end, and returns the signal that caused it.
  int wait_for_death();

 private:
  struct Order {
    enum Kind : int64_t { burn_cpu, fault_pages, keep_pages } kind;
    int64_t amount;
    int64_t repeats;
    int64_t pause;       // µs
    int64_t period = 0;  // µs
  };

  [[noreturn]] static void serve_commands(int socket);
  void send(const Order& what) const;
  Usage order(const Order& what) const;

  pid_t pid_ = 0;
  Fd socket_;
};

}  // namespace cgmeter::test
