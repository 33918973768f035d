#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tests/support/real_cgroups.h"

namespace cgmeter::test {

/// A process in a cgroup whose threads each repeat one job, with the scheduler's own account of
/// them. It begins stopped.
class Crowd {
 public:
  /// In seconds, from /proc/PID/task/*/schedstat. Since Linux 6.12 `wait` may include any sleep in
  /// which a thread was migrated. So a job that is checked against `wait` must be pinned while it
  /// sleeps, unless its sleeps are tiny beside its waits.
  struct Account {
    double run = 0;
    double wait = 0;
    double turns = 0;  ///< times that a thread got a CPU
  };
  using Job = std::function<void(Crowd&)>;

  /// Makes the cgroup. Without `cpu` the threads may run anywhere.
  Crowd(const RealCgroups& cgroups, const std::string& name, std::optional<int> cpu,
        const Job& job = spin, int threads = 1);
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd();

  const std::string& id() const { return id_; }
  pid_t pid() const { return pid_; }
  void start() const;
  /// Returns when no thread is ready any more, so that the account is complete.
  void stop() const;
  /// Since it entered the cgroup, with its children. A wait that is going on is not in it.
  Account account() const;
  /// How often the job has been done.
  int rounds() const { return shared_->rounds; }
  void await_rounds(int rounds) const;

  // For jobs.

  static void spin(Crowd& /*crowd*/) { burn(std::chrono::milliseconds(1)); }
  /// Keeps the CPU busy for that much wall-clock time.
  static void burn(std::chrono::microseconds time);
  /// Runs `job` in a child process, and stays on one CPU while waiting for the child.
  void in_child(const std::function<void()>& job);

 private:
  struct Shared {
    std::atomic<int> rounds;
    std::atomic<unsigned> fork_flags;
    Account children;
  };

  [[noreturn]] void serve(const Job& job, int threads);

  std::string id_;
  std::shared_ptr<Shared> shared_;  // with the process
  pid_t pid_ = 0;
  Account outside_;
};

}  // namespace cgmeter::test
