#pragma once

#include <bpf/libbpf.h>

#include <cstdint>
#include <span>

namespace cgmeter {

/// Runs a raw_tp program once: on `cpu`, by an IPI, or on the calling CPU if `cpu` is -1. The
/// program must set PROGRAM_HAS_RUN in its return value, whose other bits are stored in `answer`.
/// Returns 0 or an errno.
int run_on_cpu(const bpf_program* program, int cpu, std::span<const uint64_t> arguments,
               uint32_t& answer);

}  // namespace cgmeter
