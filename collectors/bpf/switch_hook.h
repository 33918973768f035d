#pragma once

#include <bpf/libbpf.h>

#include <memory>

#include "base/result.h"

namespace cgmeter {

/// Runs one BPF program at each context switch, for as long as this object exists.
///
/// Entering a BPF program from a tracepoint costs more than the work that these programs usually
/// do. So the process attaches only one program, and the others follow it as a chain of tail calls.
/// If the kernel doesn't allow those tail calls, each program is attached separately.
///
/// All hooks must be used on one thread.
class SwitchHook {
 public:
  SwitchHook();
  SwitchHook(const SwitchHook&) = delete;
  SwitchHook& operator=(const SwitchHook&) = delete;
  ~SwitchHook();

  /// Call between opening and loading a skeleton whose source includes switch_chain.bpf.h.
  /// `program` is the skeleton's sched_switch program. The skeleton must outlive this object.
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
