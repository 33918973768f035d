#include "collectors/kernel/descriptors.h"
#include "collectors/stats/context.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

constexpr Family kSoftUlimits{"container_ulimits_soft", Family::gauge, Family::real,
                              "Soft limit of the container's first process, or -1 without one."};

void add_ulimit(StatsContext& context, const Scrape& scrape, const CgroupSamples& samples) {
  const auto pid = context.processes.main_process(scrape, samples.cgroup);
  // /proc/PID/limits is empty while the process is exiting, which is not a fault.
  const auto text = pid ? context.proc.read(context.proc.of_process(*pid, "limits")) : std::nullopt;
  if (const Number limit = parse_open_files_limit(text.value_or(""))) {
    samples.add_real(kSoftUlimits, limit == kUnlimited ? -1 : static_cast<double>(*limit),
                     {{"ulimit", "max_open_files"}});
  }
}

void collect_process(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Cgroup& cgroup = samples.cgroup;
    if (const ProcessTable::Pids* pids = context.processes.processes(scrape, cgroup)) {
      OpenFiles open;
      for (const int pid : *pids) open.add(context.proc, pid, [&] { context.run_urgent_work(); });
      samples.add(kProcesses, pids->size());
      if (open.descriptors_known) samples.add(kDescriptors, open.descriptors);
      if (open.sockets_known) samples.add(kSockets, open.sockets.size());
    }
    samples.add(kThreads, context.values.number(cgroup, Controller::pids, "pids.current"));
    samples.add(kThreadsMax, context.process_limit(cgroup));
    if (cgroup.is_root() || cgroup.role.kind == CgroupRole::container) {
      add_ulimit(context, scrape, samples);
    }
  }
}

}  // namespace

const CollectorFactory make_process_collector = stateless<collect_process>;

}  // namespace cgmeter
