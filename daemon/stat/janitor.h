#pragma once

#include <sys/types.h>

#include <functional>

#include "base/fd.h"

namespace cgmeter {

/// A child process that cleans up when this object is destroyed or this process is killed.
class Janitor {
 public:
  /// Throws Failure.
  explicit Janitor(const std::function<void()>& clean_up);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  /// Makes the child process clean up, and waits for it to exit.
  ~Janitor();

 private:
  Fd lifeline_;
  pid_t pid_ = 0;
};

}  // namespace cgmeter
