#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/faults.h"

namespace cgmeter {

/// Runs `work`, which may hang in the kernel, on a thread that is never joined. `work` must own
/// everything it uses. Returns false, and reports a fault, if the thread can't be started.
template <typename Work>
bool start_detached(Work work, Faults& faults) {
  try {
    std::thread(std::move(work)).detach();
    return true;
  } catch (const std::system_error& failure) {
    faults.report(Fault::thread, system_error(failure.code().value(), "can't start a thread"));
    return false;
  }
}

}  // namespace cgmeter
