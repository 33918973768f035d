#include "collectors/blocking/program.h"

#include <blocking.skel.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/bpf/hierarchies.h"
#include "collectors/bpf/run_on_cpu.h"

namespace cgmeter {
namespace {

constexpr std::string_view kBlockingNeeds = ", CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED";

void configure_blocking(blocking_bpf& program, const CollectorContext& context) {
  const Mounts& mounts = context.files.mounts();
  program.rodata->memory_hierarchy = hierarchy_id_of(mounts, Controller::memory);
  program.rodata->io_hierarchy = hierarchy_id_of(mounts, Controller::blkio);
  program.rodata->page_bytes = static_cast<uint32_t>(::getpagesize());
  ::bpf_map__set_max_entries(program.maps.accounts,
                             static_cast<uint32_t>(context.settings.sched.max_workloads));
  // If more threads block than the map holds, LRU eviction drops some entries. The sleep of such a
  // thread counts only from the next reading on.
  ::bpf_map__set_max_entries(program.maps.sleepers, lru_entries_for(4096));
}

}  // namespace

Result<std::unique_ptr<BlockingProgram>> BlockingProgram::load(const CollectorContext& context,
                                                               WorkloadIds& ids) {
  const auto failed = [&](const Error& error) {
    return with_bpf_remedy(error, kBlockingNeeds, context.settings.paths);
  };
  auto hook = std::make_unique<SwitchHook>();
  auto skeleton = load_skeleton<blocking_bpf>([&](blocking_bpf& opened) {
    hook->configure(opened, opened.progs.on_switch);
    configure_blocking(opened, context);
    return ids.map().configure(opened);
  });
  if (!skeleton) return failed(skeleton.error());
  auto program = std::make_unique<BlockingProgram>(context, std::move(*skeleton), std::move(hook));
  if (auto error = program->hook_->start()) return failed(*error);
  if (const int error = program->attach_optional_hooks())
    return failed(system_error(error, "can't attach the BPF program"));
  if (const int error = program->walk_threads())
    return failed(system_error(error, "can't run the BPF program"));
  ids.map().attach(*program->program_);
  ids.add_program(*program);
  return program;
}

BlockingProgram::BlockingProgram(const CollectorContext& context, Skeleton<blocking_bpf> program,
                                 std::unique_ptr<SwitchHook> hook)
    : context_(context),
      program_(std::move(program)),
      hook_(std::move(hook)),
      accounts_(program_->maps.accounts),
      victims_(program_->maps.victims) {}

// A missing tracepoint (ENOENT) is not an error: such a kernel also lacks the feature that the
// tracepoint reports.
int BlockingProgram::attach_optional_hooks() {
  const auto& programs = program_->progs;
  for (const auto& [program, tracepoint] :
       {std::pair{programs.on_dirty_balance, "balance_dirty_pages"},
        {programs.on_page_removal, "mm_filemap_delete_from_page_cache"},
        {programs.on_reclaim_end, "mm_vmscan_direct_reclaim_end"},
        {programs.on_reclaim_end, "mm_vmscan_memcg_reclaim_end"},
        {programs.on_reclaim_end, "mm_compaction_end"},
        {programs.on_reclaim_start, "mm_vmscan_direct_reclaim_begin"},
        {programs.on_reclaim_start, "mm_vmscan_memcg_reclaim_begin"},
        {programs.on_reclaim_start, "mm_compaction_begin"}}) {
    if (bpf_link* link = ::bpf_program__attach_raw_tracepoint(program, tracepoint)) {
      links_.emplace_back(link, ::bpf_link__destroy);
    } else if (errno != ENOENT) {
      return errno;
    }
  }
  return 0;
}

// Runs the BPF program walk_threads() until it has visited every thread. The walk restarts if the
// thread at its cursor has exited between two runs. After kMaxRestarts restarts, the remaining
// sleeps are left to be charged later.
int BlockingProgram::walk_threads() {
  constexpr int kMaxRestarts = 3;
  constexpr int kMaxRuns = 1 << 16;  // enough for far more than PID_MAX_LIMIT threads
  uint32_t stage = WALK_BEGINS;
  for (int runs = 0, restarts = 0;
       stage != WALK_IS_DONE && restarts <= kMaxRestarts && runs < kMaxRuns; ++runs) {
    const std::array<uint64_t, 1> arguments{stage};
    if (const int error = run_on_cpu(program_->progs.walk_threads, -1, arguments, stage))
      return error;
    if (stage == WALK_LOST_PLACE) ++restarts;
  }
  return 0;
}

void BlockingProgram::flush() {
  if (const int error = walk_threads())
    context_.faults.report(Fault::bpf, system_error(error, "can't run the BPF program"));
  const uint64_t lost = program_->bss->lost_sleepers;
  if (lost == lost_sleepers_) return;
  context_.faults.count(Fault::bpf_map_full,
                        {ENOMEM, "the BPF map of threads had no room, so some sleeps are left out"},
                        lost - std::exchange(lost_sleepers_, lost));
}

bool BlockingProgram::has_activity(WorkloadId id) {
  return std::ranges::any_of(account(id).blocked, read_shared<__u64>);
}

void BlockingProgram::open_account(WorkloadId id) {
  std::atomic_ref(account(id).workload_id).store(0);
  account(id) = {};
  // A workload that replaces an earlier one may get the same ID, but must not inherit the earlier
  // workload's culprit tables.
  for (const harm kind : {HARM_IO_WAIT, HARM_EVICTION, HARM_REQUEST_DELAY}) {
    if (victim* record = find_victim(id, kind)) std::atomic_ref(record->key).store(0);
  }
  std::atomic_ref(account(id).workload_id).store(id);
}

victim* BlockingProgram::find_victim(WorkloadId id, harm kind) {
  const uint64_t key = victim_key(id, kind);
  for (victim& record : victims_[hash_of(key, VICTIM_SET_BITS)]) {
    if (read_shared(record.key) == key) return &record;
  }
  return nullptr;
}

culprit_table BlockingProgram::culprits_of(WorkloadId id, harm kind) {
  const victim* record = find_victim(id, kind);
  const culprit_table copy = record != nullptr ? record->culprits : culprit_table{};
  std::atomic_thread_fence(std::memory_order_acquire);
  return find_victim(id, kind) == record ? copy : culprit_table{};
}

}  // namespace cgmeter
