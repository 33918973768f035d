#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/faults.h"

namespace cgmeter {

/// Runs work that may hang in the kernel, so nothing ever waits for its end. It must own all that
/// it touches. Returns false, and reports a fault, if there is no thread to be had.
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
