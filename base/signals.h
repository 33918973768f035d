#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <functional>
#include <initializer_list>

#include "base/event_loop.h"

namespace cgmeter {

/// Blocks the signals in the calling thread. Threads that it starts afterwards inherit the mask.
sigset_t block_signals(std::initializer_list<int> signals);

/// Delivers signals through an event loop. It blocks them in the calling thread, and new threads
/// inherit that mask, so create it before starting any other thread.
class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, std::initializer_list<int> signals,
              std::function<void(int)> deliver);

  /// Whether the terminal sent the signal being delivered, as for Ctrl-C. The whole foreground
  /// process group has then received the signal.
  bool came_from_terminal() const { return delivered_.ssi_code == SI_KERNEL; }
  /// The sender and the value of the signal being delivered.
  const signalfd_siginfo& delivered() const { return delivered_; }

 private:
  signalfd_siginfo delivered_{};
  Fd fd_;
  FdWatch watch_;
};

}  // namespace cgmeter
