#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace cgmeter::test {

/// The kernel memory of a process's BPF maps, in bytes.
double bpf_map_bytes(pid_t pid);

/// The kernel counts these only while some process has asked for BPF_STATS_RUN_TIME.
struct BpfRuns {
  double count = 0;
  double nanoseconds = 0;
};
/// Of each BPF program that a process has loaded, by the program's name.
std::map<std::string, BpfRuns> bpf_runs(pid_t pid);

}  // namespace cgmeter::test
