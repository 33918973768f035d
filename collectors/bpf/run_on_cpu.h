#pragma once

#include <bpf/libbpf.h>

#include <cstdint>
#include <span>

namespace cgmeter {

/// Runs a raw_tp program once: by an interrupt on `cpu`, or on this CPU if that is -1. The program
/// sets PROGRAM_HAS_RUN in its result, and the other bits are its `answer`. Returns 0 or an errno.
int run_on_cpu(const bpf_program* program, int cpu, std::span<const uint64_t> arguments,
               uint32_t& answer);

}  // namespace cgmeter
