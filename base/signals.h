#pragma once

#include <functional>
#include <initializer_list>

#include "base/event_loop.h"

namespace cgmeter {

/// Delivers signals through an event loop. It blocks them in the calling thread, and new threads
/// inherit that mask, so create it before starting any other thread.
class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, std::initializer_list<int> signals,
              std::function<void(int)> deliver);

  /// Whether the signal being delivered went to the whole foreground job, as Ctrl-C does.
  bool came_from_terminal() const { return from_terminal_; }

 private:
  bool from_terminal_ = false;
  Fd fd_;
  FdWatch watch_;
};

}  // namespace cgmeter
