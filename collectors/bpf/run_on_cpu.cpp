#include "collectors/bpf/run_on_cpu.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include <cerrno>

#include "collectors/bpf/has_run.h"

namespace cgmeter {

int run_on_cpu(const bpf_program* program, int cpu, std::span<const uint64_t> arguments,
               uint32_t& answer) {
  bpf_test_run_opts options{};
  options.sz = sizeof options;
  options.ctx_in = arguments.data();
  options.ctx_size_in = static_cast<uint32_t>(arguments.size_bytes());
  if (cpu >= 0) {
    options.flags = BPF_F_TEST_RUN_ON_CPU;
    options.cpu = static_cast<uint32_t>(cpu);
  }
  // The kernel may skip the program because of the task that the IPI interrupted, and returns
  // success even then. So retry until the result has PROGRAM_HAS_RUN.
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (const int status = ::bpf_prog_test_run_opts(::bpf_program__fd(program), &options))
      return -status;
    if ((options.retval & PROGRAM_HAS_RUN) != 0) {
      answer = options.retval & ~PROGRAM_HAS_RUN;
      return 0;
    }
    ::usleep(100);
  }
  return EAGAIN;
}

}  // namespace cgmeter
