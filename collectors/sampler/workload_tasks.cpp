#include "collectors/sampler/workload_tasks.h"

#include <unistd.h>

#include "base/sorted.h"
#include "collectors/kernel/thread_parse.h"

namespace cgmeter {

WorkloadTasks::WorkloadTasks(const CollectorContext& context, const Workloads& workloads)
    : context_{context.settings,    context.tree,  context.selector,    context.observers,
               context.continuity,  context.files, context.mount_table, idle_loop_,
               context.descriptors, context.faults},
      workloads_(workloads),
      proc_(context.settings.paths.procfs, context.faults),
      table_(context_, proc_) {}

WorkloadTasks::Tasks WorkloadTasks::tasks_of(const Cgroup& workload) {
  const Scrape scrape{round_, no_reading_, {context_, {}}};
  std::vector<const Cgroup*> cgroups;
  for_each_cgroup(workload, [&](const Cgroup& cgroup) { cgroups.push_back(&cgroup); });
  Tasks tasks;
  for (const Cgroup* cgroup : cgroups) {
    if (const auto* pids = table_.processes(scrape, *cgroup))
      tasks.processes.insert(tasks.processes.end(), pids->begin(), pids->end());
    if (const auto* tids = table_.threads(scrape, *cgroup))
      tasks.threads.insert(tasks.threads.end(), tids->begin(), tids->end());
  }
  sort_unique(tasks.processes);
  sort_unique(tasks.threads);
  return tasks;
}

std::vector<WorkloadTasks::Process> WorkloadTasks::processes(const Wanted& wanted) {
  const auto ticks_in_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  std::vector<Process> all;
  expire();
  for (const Cgroup* workload : workloads_.chosen()) {
    if (!workload->selected || !wanted(*workload->identity)) continue;
    for (const int pid : tasks_of(*workload).processes) {
      if (all.size() == kMaxProcesses) return all;
      // /proc/PID/stat has the sum of the CPU times of all the process's threads.
      if (const auto stat = proc_.parsed_short(proc_.of_process(pid, "stat"), parse_thread_stat))
        all.push_back({pid, stat->name, static_cast<double>(stat->cpu_ticks) / ticks_in_second});
    }
  }
  return all;
}

}  // namespace cgmeter
