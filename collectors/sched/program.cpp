#include "collectors/sched/program.h"

#include <bpf/bpf.h>
#include <sched.skel.h>

#include <algorithm>
#include <bit>

#include "base/files.h"
#include "collectors/bpf/hierarchies.h"
#include "collectors/bpf/run_on_cpu.h"
#include "collectors/kernel/sysfs.h"
#include "collectors/perf/host/topology.h"
#include "metrics/histogram.h"

namespace cgmeter {
namespace {

/// Gives the BPF program the NUMA nodes that have memory. Without CONFIG_NUMA the file is missing,
/// and the program keeps its default of node 0. --path.sysfs is ignored here, because that
/// directory need not describe the running kernel.
void update_numa_nodes(sched_bpf& program) {
  const auto nodes = read_cpu_list("/sys/devices/system/node/has_memory");
  if (!nodes) return;
  const std::span known = program.bss->numa_nodes;
  std::copy_n(nodes->begin(), std::min(nodes->size(), known.size()), known.begin());
  program.bss->numa_node_count = static_cast<uint32_t>(nodes->size());
}

void configure_sched(sched_bpf& program, const Settings& settings, uint32_t cpus) {
  auto& constants = *program.rodata;
  update_numa_nodes(program);
  const bool explains_waits = settings.collects("contention");
  constants.explains_waits = explains_waits ? 1 : 0;
  constants.keeps_load = explains_waits && settings.sched.load_average ? 1 : 0;
  constants.keeps_latencies = settings.collects("latency") ? 1 : 0;
  if (settings.collects("peaks"))
    constants.peak_step_ns = static_cast<uint64_t>(peak_step(settings.sched).count());
  const std::span bounds = constants.latency_bounds;
  std::ranges::fill(bounds, INT64_MAX);
  std::ranges::transform(duration_bins(), bounds.begin(), &DurationBin::longest_ns);

  const auto workloads = static_cast<uint32_t>(settings.sched.max_workloads);
  ::bpf_map__set_max_entries(program.maps.cpus, cpus);
  ::bpf_map__set_max_entries(program.maps.accounts, workloads);
  if (constants.keeps_latencies != 0) ::bpf_map__set_max_entries(program.maps.latencies, workloads);
  // With more threads than entries, the thread that has slept longest is forgotten until it next
  // runs.
  ::bpf_map__set_max_entries(program.maps.threads, lru_entries_for(12288));
}

constexpr std::string_view kSchedNeeds = ", CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED";

}  // namespace

std::optional<Error> why_waits_are_untimed(const Paths& paths) {
  if (read_line(join_path(paths.procfs, "self/schedstat")) != "0 0 0") return std::nullopt;
  return Error{0, "the kernel doesn't time waits for a CPU", "boot without nodelayacct"};
}

Result<std::unique_ptr<SchedProgram>> SchedProgram::load(const CollectorContext& context,
                                                         WorkloadIds& ids) {
  const Paths& paths = context.settings.paths;
  const Result<uint32_t> cpus = count_possible_cpus();
  if (!cpus) return cpus.error();
  auto hook = std::make_unique<SwitchHook>();
  auto skeleton = load_skeleton<sched_bpf>([&](sched_bpf& opened) {
    hook->configure(opened, opened.progs.on_switch);
    configure_sched(opened, context.settings, *cpus);
    opened.rodata->quota_hierarchy = hierarchy_id_of(context.files.mounts(), Controller::cpu);
    return ids.map().configure(opened);
  });
  if (!skeleton) return with_bpf_remedy(skeleton.error(), kSchedNeeds, paths);
  auto program = std::make_unique<SchedProgram>(context, std::move(*skeleton), std::move(hook));
  if (auto error = program->hook_->start()) return with_bpf_remedy(*error, kSchedNeeds, paths);
  // The first flush also records the addresses of the CFS bandwidth timers' callbacks, by which the
  // BPF program recognises those timers.
  if (const int error = program->flush_on(-1))
    return with_bpf_remedy(system_error(error, "can't run the BPF program"), kSchedNeeds, paths);
  ids.map().attach(*program->program_);
  ids.add_program(*program);
  return program;
}

SchedProgram::SchedProgram(const CollectorContext& context, Skeleton<sched_bpf> program,
                           std::unique_ptr<SwitchHook> hook)
    : context_(context),
      program_(std::move(program)),
      hook_(std::move(hook)),
      accounts_(program_->maps.accounts),
      latencies_(program_->maps.latencies) {}

void SchedProgram::flush() {
  const Settings& settings = context_.settings;
  update_numa_nodes(*program_);
  const auto cpus = read_chosen_cpus(settings.paths.sysfs, settings.perf.cpus);
  if (!cpus) context_.faults.report(Fault::topology, cpus.error());
  for (const int cpu : cpus ? *cpus : std::vector<int>()) {
    const int error = flush_on(cpu);
    if (error != 0 && error != ENXIO)  // ENXIO: the CPU is offline
      context_.faults.report(Fault::bpf, system_error(error, "can't run the BPF program"));
  }
  const uint64_t lost = program_->bss->lost_threads;
  if (lost == lost_threads_) return;
  context_.faults.count(Fault::bpf_map_full,
                        {ENOMEM, "the BPF map of threads had no room, so some waits are left out"},
                        lost - std::exchange(lost_threads_, lost));
}

int SchedProgram::flush_on(int cpu) {
  for (uint32_t stage = FLUSH_BEGINS; stage != FLUSH_IS_DONE;) {
    const std::array<uint64_t, 1> arguments{stage};
    if (const int error = run_on_cpu(program_->progs.flush_cpu, cpu, arguments, stage))
      return error;
  }
  return 0;
}

void SchedProgram::set_cgroup(WorkloadId id, const Cgroup& cgroup) {
  const auto memory = context_.files.mounts().index_of(Controller::memory);
  std::atomic_ref(account(id).memory_cgroup_id)
      .store(memory ? cgroup.directories.at(*memory).inode : 0);
}

bool SchedProgram::has_activity(WorkloadId id) {
  return std::ranges::any_of(account(id).waits, read_shared<__u64>) ||
         std::ranges::any_of(account(id).runs, read_shared<__u64>);
}

void SchedProgram::open_account(WorkloadId id) {
  std::atomic_ref(account(id).workload_id).store(0);
  account(id) = {};
  if (program_->rodata->keeps_latencies != 0) latencies(id) = {};
  std::atomic_ref(account(id).workload_id).store(id);
}

}  // namespace cgmeter
