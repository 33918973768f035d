#include "collectors/stats/registry.h"

#include "collectors/kernel/mount_table.h"
#include "collectors/stats/factories.h"
#include "collectors/stats/network_namespaces.h"

namespace cgmeter {

std::vector<NamedCollector> make_statistics_collectors(const CollectorContext& context) {
  // What several collectors need is read once in a scrape, and only if one of them asks.
  const auto proc = std::make_shared<ProcFiles>(context.settings.paths.procfs, context.faults);

  const auto table = std::make_shared<ProcessTable>(context, proc);
  const auto namespaces = std::make_shared<NetworkNamespaces>(table);

  std::vector<NamedCollector> collectors;
  const auto add = [&](std::string_view name, auto make, const auto&... shared) {
    if (context.settings.collects(name)) collectors.push_back({name, make(context, shared...)});
  };
  add("lifecycle", make_lifecycle_collector);
  add("cpu", make_cpu_collector);
  add("percpu", make_percpu_collector);
  add("memory", make_memory_collector, proc);
  add("limits", make_limits_collector, proc);
  add("diskio", make_diskio_collector, proc);
  add("filesystem", make_filesystem_collector);
  add("network", make_network_collector, namespaces);
  add("pressure", make_pressure_collector, proc);
  add("oom", make_oom_collector, proc);
  add("tasks", make_tasks_collector, table);
  add("process", make_process_collector, table);
  add("hugetlb", make_hugetlb_collector);
  add("numa", make_numa_collector);
  add("schedstat", make_schedstat_collector, table);
  add("tcp", make_tcp_collector, namespaces);
  add("udp", make_udp_collector, namespaces);
  add("advtcp", make_advtcp_collector, namespaces);
  add("cpuset", make_cpuset_collector);
  add("machine", make_machine_collector, proc);
  add("topology", make_topology_collector, proc);
  return collectors;
}

}  // namespace cgmeter
