// As families.h, for the machine.
#pragma once

#include "metrics/family.h"

namespace cgmeter {

inline constexpr Family kMachineCpus{"machine_cpu_cores", Family::gauge, Family::count,
                                     "Logical CPUs that are online."};
inline constexpr Family kMachineCores{"machine_cpu_physical_cores", Family::gauge, Family::count,
                                      "Physical cores with a CPU online."};
inline constexpr Family kMachineSockets{"machine_cpu_sockets", Family::gauge, Family::count,
                                        "Sockets with a CPU online."};
inline constexpr Family kMachineMemory{"machine_memory_bytes", Family::gauge, Family::count,
                                       "Memory that the kernel can use."};
inline constexpr Family kMachineSwap{"machine_swap_bytes", Family::gauge, Family::count,
                                     "Swap space."};
inline constexpr Family kDimmCount{"machine_dimm_count", Family::gauge, Family::count,
                                   "Memory modules of each type."};
inline constexpr Family kDimmCapacity{"machine_dimm_capacity_bytes", Family::gauge, Family::count,
                                      "Capacity of the memory modules of each type."};
inline constexpr Family kVersionInfo{
    "cadvisor_version_info", Family::gauge, Family::count,
    "Always 1, with the versions of the kernel, the system and cgmeter as labels."};
/// With the label `vendor`. 0 if the frequency is unknown.
inline constexpr Family kCpuModel{
    .name = "cpu_frequency_khz",
    .type = Family::gauge,
    .unit = Family::count,
    .help = "The first CPU's highest frequency, or else its frequency at the start.",
    .detail_of = &kMachineCpus};

inline constexpr Family kCacheCapacity{
    "machine_cpu_cache_capacity_bytes", Family::gauge, Family::count,
    "Size of a core's caches, and without core_id of those that a node's cores share."};
inline constexpr Family kThreadSiblings{"machine_thread_siblings_count", Family::gauge,
                                        Family::count,
                                        "Threads of the core that a logical CPU is on."};
inline constexpr Family kNodeMemory{"machine_node_memory_capacity_bytes", Family::gauge,
                                    Family::count, "Memory of a NUMA node."};
inline constexpr Family kNodeHugePages{"machine_node_hugepages_count", Family::gauge, Family::count,
                                       "Huge pages set aside on a NUMA node; page_size is in KiB."};
inline constexpr Family kNodeDistance{
    "machine_node_distance", Family::gauge, Family::count,
    "Relative cost of one NUMA node's access to another, where 10 is local."};

}  // namespace cgmeter
