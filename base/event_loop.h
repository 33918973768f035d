#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/cpu_budget.h"
#include "base/fd.h"

namespace cgmeter {

/// The callback of an urgent FdWatch or Timer may run in the middle of another, long callback: see
/// EventLoop::run_urgent().
enum class Urgency { normal, urgent };

/// Runs callbacks on one thread: when a descriptor is readable, a timer fires or another thread
/// posts one. When idle it sleeps without a timeout.
class EventLoop {
 public:
  using Callback = std::function<void()>;

  EventLoop();

  /// Runs until stop(). May be called again afterwards.
  void run();
  void stop() { stopping_ = true; }

  /// run_urgent() runs the urgent callbacks that are ready. A long callback should check
  /// urgent_work_is_due() often, wherever running them is safe. Urgent work becomes due 1 ms after
  /// its last run, or as long after as that run took, so it gets at most half of the time.
  bool urgent_work_is_due() const { return Clock::now() >= urgent_work_due_; }
  void run_urgent();

  /// The budget for background work on this loop. Posted callbacks are not charged to it.
  const CpuBudget& cpu_budget() const { return cpu_budget_; }

  /// Queues `callback` to run on the loop's thread. The only method that other threads may call.
  void post(Callback callback);

 private:
  friend class FdWatch;
  friend class Timer;
  using Deadlines = std::multimap<Clock::time_point, class Timer*>;

  struct Watch {
    Callback callback;
    Urgency urgency = Urgency::normal;
  };

  int milliseconds_to_next_timer() const;
  /// Both functions skip the callbacks that are less urgent than `least`.
  void wait_and_dispatch(Urgency least, int timeout_ms);
  void run_due_timers(Urgency least);
  void run_posted();

  Fd wakeup_;
  bool stopping_ = false;
  Clock::time_point urgent_work_due_;
  std::map<int, Watch> watched_;
  Deadlines deadlines_;
  std::mutex posted_mutex_;
  std::vector<Callback> posted_;
  CpuBudget cpu_budget_;
};

/// Calls back whenever `fd`, which the caller owns, is readable.
class FdWatch {
 public:
  FdWatch(EventLoop& loop, int fd, EventLoop::Callback callback, Urgency urgency = Urgency::normal);
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;
  ~FdWatch() { loop_.watched_.erase(fd_); }

 private:
  EventLoop& loop_;
  int fd_;
};

/// A one-shot timer, which can be armed again.
class Timer {
 public:
  Timer(EventLoop& loop, EventLoop::Callback callback, Urgency urgency = Urgency::normal)
      : loop_(loop), callback_(std::move(callback)), urgency_(urgency) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Fires after `delay`. If the timer is already armed with an earlier deadline, keeps that
  /// deadline.
  void arm(Clock::duration delay);
  void cancel();

 private:
  friend class EventLoop;

  EventLoop& loop_;
  EventLoop::Callback callback_;
  Urgency urgency_;
  std::optional<EventLoop::Deadlines::iterator> entry_;
};

/// Runs a loop on its own thread. Declare it after everything that the loop's callbacks use.
class LoopThread {
 public:
  explicit LoopThread(EventLoop& loop) : loop_(loop), thread_([&loop] { loop.run(); }) {}
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  ~LoopThread() {
    loop_.post([this] { loop_.stop(); });
  }

 private:
  EventLoop& loop_;
  std::jthread thread_;
};

}  // namespace cgmeter
