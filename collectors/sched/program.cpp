#include "collectors/sched/program.h"

#include <bpf/bpf.h>
#include <sched.skel.h>

#include <algorithm>
#include <bit>

#include "base/files.h"
#include "collectors/bpf/run_on_cpu.h"
#include "collectors/perf/host/topology.h"
#include "metrics/histogram.h"

namespace cgmeter {
namespace {

/// In the order of sched_source.
constexpr std::array kSourceControllers{Controller::cpuacct, Controller::cpu, Controller::memory,
                                        Controller::perf_event, Controller::unified};

/// The source that stands for the controller's hierarchy, which may have several controllers.
uint32_t source_of(const Mounts& mounts, Controller controller) {
  if (mounts.is_v2(controller) || mounts.of(controller) == nullptr) return SOURCE_UNIFIED;
  const auto* first = std::ranges::find_if(kSourceControllers, [&](Controller other) {
    return mounts.of(other) == mounts.of(controller);
  });
  return static_cast<uint32_t>(first - kSourceControllers.begin());
}

uint32_t source_bits(const Mounts& mounts) {
  uint32_t bits = 0;
  for (const Controller controller : kSourceControllers) {
    if (mounts.of(controller) != nullptr) bits |= 1U << source_of(mounts, controller);
  }
  return bits;
}

void configure_sched(sched_bpf& program, const CollectorContext& context, uint32_t cpus) {
  const Settings& settings = context.settings;
  auto& constants = *program.rodata;
  constants.cpu_count = cpus;
  constants.sources = source_bits(context.files.mounts());
  constants.quota_source = source_of(context.files.mounts(), Controller::cpu);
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
  const auto hierarchies = static_cast<uint32_t>(std::popcount(constants.sources));
  ::bpf_map__set_max_entries(program.maps.cpus, cpus);
  ::bpf_map__set_max_entries(program.maps.workloads, workloads * std::max(hierarchies, 1U));
  if (allocates_on_demand(running_kernel_version()))
    ::bpf_map__set_map_flags(program.maps.workloads, BPF_F_NO_PREALLOC);
  ::bpf_map__set_max_entries(program.maps.accounts, workloads);
  if (constants.keeps_latencies != 0) ::bpf_map__set_max_entries(program.maps.latencies, workloads);
  // Each CPU reserves up to 128 entries of an LRU map.
  ::bpf_map__set_max_entries(program.maps.threads, std::max(16384U, 512 * cpus));
  ::bpf_map__set_max_entries(program.maps.throttles, std::max(2048U, 256 * cpus));
}

constexpr KernelNeeds kSchedNeeds{.features = ", CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED"};

}  // namespace

std::optional<Error> why_waits_are_untimed(const Paths& paths) {
  if (read_line(join_path(paths.procfs, "self/schedstat")) != "0 0 0") return std::nullopt;
  return Error{0, "the kernel doesn't time waits for a CPU", "boot without nodelayacct"};
}

Result<std::unique_ptr<SchedProgram>> SchedProgram::load(const CollectorContext& context) {
  const Paths& paths = context.settings.paths;
  const int cpus = ::libbpf_num_possible_cpus();
  if (cpus < 0) return system_error(-cpus, "can't count the possible CPUs");
  auto skeleton = load_skeleton<sched_bpf>([&](sched_bpf& opened) {
    configure_sched(opened, context, static_cast<uint32_t>(cpus));
    return 0;
  });
  if (!skeleton) return with_bpf_remedy(skeleton.error(), kSchedNeeds, paths);
  auto program = std::make_unique<SchedProgram>(context, std::move(*skeleton));
  // The first flush also tells the program how to know a quota's timers.
  if (const int error = program->flush_on(-1))
    return with_bpf_remedy(system_error(error, "can't run the BPF program"), kSchedNeeds, paths);
  return program;
}

SchedProgram::SchedProgram(const CollectorContext& context, Skeleton<sched_bpf> program)
    : context_(context),
      program_(std::move(program)),
      accounts_(program_->maps.accounts),
      latencies_(program_->maps.latencies) {}

void SchedProgram::flush() {
  const Settings& settings = context_.settings;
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
  uint32_t answer = 0;
  return run_on_cpu(program_->progs.flush, cpu, {}, answer);
}

std::vector<workload_key> SchedProgram::keys_of(const Cgroup& cgroup) const {
  std::vector<workload_key> keys;
  for (uint32_t source = 0; source < SOURCES; ++source) {
    if ((program_->rodata->sources >> source & 1U) == 0) continue;
    const size_t hierarchy =
        context_.files.mounts().index_of(kSourceControllers.at(source)).value();
    if (const uint64_t id = cgroup.directories.at(hierarchy).inode) keys.push_back({id, source});
  }
  return keys;
}

void SchedProgram::assign(const workload_key& key, Ticket ticket) {
  const int map = ::bpf_map__fd(program_->maps.workloads);
  if (const int status = ::bpf_map_update_elem(map, &key, &ticket, BPF_ANY))
    context_.faults.count(Fault::bpf, system_error(-status, "can't add a workload to the BPF map"));
  ++std::atomic_ref(program_->bss->epoch);
}

void SchedProgram::unassign(const workload_key& key, Ticket ticket) {
  const int map = ::bpf_map__fd(program_->maps.workloads);
  Ticket current = 0;
  if (::bpf_map_lookup_elem(map, &key, &current) != 0 || current != ticket) return;
  ::bpf_map_delete_elem(map, &key);
  ++std::atomic_ref(program_->bss->epoch);
}

void SchedProgram::open_account(Ticket ticket) {
  std::atomic_ref(account(ticket).ticket).store(0);
  account(ticket) = {};
  if (program_->rodata->keeps_latencies != 0) latencies(ticket) = {};
  std::atomic_ref(account(ticket).ticket).store(ticket);
}

}  // namespace cgmeter
