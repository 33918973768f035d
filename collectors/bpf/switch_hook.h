#pragma once

#include <bpf/libbpf.h>

#include <memory>

#include "base/result.h"

namespace cgmeter {

/// Runs one BPF program at each context switch, for as long as this object exists.
///
/// Calling a program from a tracepoint costs more than all that these programs usually do. So one
/// program is attached for the whole process, and the others form a chain of tail calls behind it.
/// Where the kernel doesn't allow that, each program is attached by itself.
///
/// All hooks must be used on one thread.
class SwitchHook {
 public:
  SwitchHook();
  SwitchHook(const SwitchHook&) = delete;
  SwitchHook& operator=(const SwitchHook&) = delete;
  ~SwitchHook();

  /// Call with an opened skeleton that includes switch_chain.bpf.h, and with its program on
  /// sched_switch. The skeleton must outlive this object.
  template <typename Generated>
  void configure(Generated& opened, bpf_program* program) {
    opened.rodata->is_in_chain = chain_ ? 1 : 0;
    ::bpf_program__set_autoattach(program, !chain_);
    program_ = program;
    next_ = opened.maps.next_on_switch;
  }
  /// Call once the skeleton is loaded.
  std::optional<Error> start();

 private:
  struct Chain;

  std::shared_ptr<Chain> chain_;  // null if the program is attached by itself
  bpf_program* program_ = nullptr;
  bpf_map* next_ = nullptr;
};

}  // namespace cgmeter
