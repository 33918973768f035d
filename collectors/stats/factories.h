#pragma once

#include <memory>

#include "collectors/tree/collector.h"

// Each collector is in the file of its name, in cgroup/ or host/.
namespace cgmeter {

class NetworkNamespaces;
class ProcFiles;
class ProcessTable;

std::unique_ptr<Collector> make_lifecycle_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_cpu_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_percpu_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_memory_collector(const CollectorContext& context,
                                                 std::shared_ptr<ProcFiles> proc);
std::unique_ptr<Collector> make_limits_collector(const CollectorContext& context,
                                                 std::shared_ptr<ProcFiles> proc);
std::unique_ptr<Collector> make_diskio_collector(const CollectorContext& context,
                                                 std::shared_ptr<ProcFiles> proc);
std::unique_ptr<Collector> make_filesystem_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_network_collector(const CollectorContext& context,
                                                  std::shared_ptr<NetworkNamespaces> namespaces);
std::unique_ptr<Collector> make_pressure_collector(const CollectorContext& context,
                                                   std::shared_ptr<ProcFiles> proc);
std::unique_ptr<Collector> make_oom_collector(const CollectorContext& context,
                                              std::shared_ptr<ProcFiles> proc);
std::unique_ptr<Collector> make_tasks_collector(const CollectorContext& context,
                                                std::shared_ptr<ProcessTable> table);
std::unique_ptr<Collector> make_process_collector(const CollectorContext& context,
                                                  std::shared_ptr<ProcessTable> table);
std::unique_ptr<Collector> make_hugetlb_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_numa_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_schedstat_collector(const CollectorContext& context,
                                                    std::shared_ptr<ProcessTable> table);
std::unique_ptr<Collector> make_tcp_collector(const CollectorContext& context,
                                              std::shared_ptr<NetworkNamespaces> namespaces);
std::unique_ptr<Collector> make_udp_collector(const CollectorContext& context,
                                              std::shared_ptr<NetworkNamespaces> namespaces);
std::unique_ptr<Collector> make_advtcp_collector(const CollectorContext& context,
                                                 std::shared_ptr<NetworkNamespaces> namespaces);
std::unique_ptr<Collector> make_cpuset_collector(const CollectorContext& context);
std::unique_ptr<Collector> make_machine_collector(const CollectorContext& context,
                                                  std::shared_ptr<ProcFiles> proc);
std::unique_ptr<Collector> make_topology_collector(const CollectorContext& context,
                                                   std::shared_ptr<ProcFiles> proc);

}  // namespace cgmeter
