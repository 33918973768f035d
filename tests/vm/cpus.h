#pragma once

#include "tests/support/catch.h"
#include "tests/support/process.h"

namespace cgmeter::test {

inline void set_cpu_1(bool online) {
  write_existing_file("/sys/devices/system/cpu/cpu1/online", online ? "1" : "0");
}

/// QEMU's CPUs take turns and share one clock, which drives their cycles and instructions. The
/// other CPU's turn counts as work in whatever mode this one was in, so exact figures need it
/// offline.
class OnlyCpu0 {
 public:
  OnlyCpu0() { set_cpu_1(false); }
  OnlyCpu0(const OnlyCpu0&) = delete;
  OnlyCpu0& operator=(const OnlyCpu0&) = delete;
  ~OnlyCpu0() { CHECK_NOTHROW(set_cpu_1(true)); }
};

}  // namespace cgmeter::test
