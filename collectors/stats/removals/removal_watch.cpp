#include "collectors/stats/removals/removal_watch.h"

#include <fmt/core.h>
#include <removals.skel.h>

#include <cstring>

#include "base/files.h"
#include "collectors/bpf/hierarchies.h"
#include "collectors/bpf/run_on_cpu.h"
#include "collectors/bpf/skeleton.h"
#include "collectors/stats/removals/removal_ledger.h"

namespace cgmeter {
namespace {

/// The memory for each unit of the RemovalLedger's capacity: an entry in each of the two
/// generations, both for a removed cgroup's values and for a parent's totals.
constexpr size_t kLedgerEntryBytes = 768;

class RemovalWatch final : public RemovalSource {
 public:
  RemovalWatch(Skeleton<removals_bpf> program, const CollectorContext& context)
      : program_(std::move(program)),
        context_(context),
        ledger_(context.settings.memory.removal_records / kLedgerEntryBytes,
                running_kernel_version() >= KernelVersion(5, 17)) {}

  /// Returns 0 or an errno.
  int listen() {
    const int map = ::bpf_map__fd(program_->maps.records);
    ring_.reset(::ring_buffer__new(map, on_record, this, nullptr));
    if (!ring_) return errno;
    readable_.emplace(
        context_.loop, map, [this] { drain_when_filling(); }, Urgency::urgent);
    return 0;
  }

  bool is_complete() const override {
    const Mounts& mounts = context_.files.mounts();
    const Hierarchy* blkio = mounts.of(Controller::blkio);
    const bool has_bfq = blkio != nullptr && path_exists(blkio->path + "/blkio.bfq.io_serviced");
    return !has_bfq &&
           !(context_.settings.collects("percpu") && !mounts.is_v2(Controller::cpuacct));
  }

  std::optional<RemovedFigures> take(const Cgroup& cgroup) override {
    leaving_ = &cgroup;
    drain();
    leaving_ = nullptr;
    RemovedFigures counts;
    bool has_any = false;
    for_each_directory(cgroup, [&](hierarchy_id hierarchy, uint64_t id) {
      has_any |= ledger_.take(hierarchy, id, counts);
    });
    return has_any ? std::optional(std::move(counts)) : std::nullopt;
  }

 private:
  /// Calls `visit` with the cgroup's ID in each hierarchy.
  template <typename Visit>
  void for_each_directory(const Cgroup& cgroup, Visit visit) const {
    const Mounts& mounts = context_.files.mounts();
    for (size_t i = 0; i < kHierarchyControllers.size(); ++i) {
      const auto hierarchy = static_cast<hierarchy_id>(i);
      const Controller controller = kHierarchyControllers.at(i);
      const auto index = mounts.index_of(controller);
      if (!index || (hierarchy != IN_V2 && mounts.is_v2(controller))) continue;
      visit(hierarchy, cgroup.directories.at(*index).latest_inode);
    }
  }

  /// Keeps the ledger from dropping the records of cgroups that are still in the CgroupTree,
  /// because take() will be called for those cgroups, however late. The memory of these records
  /// counts as the tracked cgroups' memory.
  void renew_records_of_tracked_cgroups() {
    const auto renew = [this](const Cgroup& cgroup) {
      for_each_directory(
          cgroup, [&](hierarchy_id hierarchy, uint64_t id) { ledger_.renew(hierarchy, id); });
    };
    for_each_cgroup(context_.tree.root(), renew);
    if (leaving_ != nullptr) renew(*leaving_);
  }

  static int on_record(void* self, void* data, size_t size) {
    removal_record record{};
    std::memcpy(&record, data, std::min(size, sizeof record));
    RemovalWatch& watch = *static_cast<RemovalWatch*>(self);
    if (watch.ledger_.is_full()) watch.renew_records_of_tracked_cgroups();
    watch.ledger_.add(record);
    if ((record.flags & REMOVAL_HAS_MORE_DEVICES) != 0) {
      watch.context_.faults.count(
          Fault::final_counts,
          {E2BIG, fmt::format("a removed cgroup has final figures for only {} of its disks",
                              int{REMOVAL_MAX_DEVICES})});
    }
    return 0;
  }

  /// Delaying the drain would lose records, so the drain runs even if the CPU budget is exhausted.
  /// Its CPU time is still charged to the budget, which makes other work pause.
  void drain_when_filling() {
    const CpuMeter meter(&draining_);
    drain();
  }

  void drain() {
    ::ring_buffer__consume(ring_.get());
    const uint64_t lost = program_->bss->lost;
    if (lost == lost_) return;
    context_.faults.count(
        Fault::final_counts,
        {ENOBUFS, "too many cgroups were removed at once: some get no final figures"},
        lost - std::exchange(lost_, lost));
  }

  Skeleton<removals_bpf> program_;
  CollectorContext context_;
  RemovalLedger ledger_;
  const Cgroup* leaving_ = nullptr;  // take()'s cgroup, which has already left the tree
  CpuAccount draining_{context_.loop.cpu_budget()};
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_{nullptr, ::ring_buffer__free};
  std::optional<FdWatch> readable_;
  uint64_t lost_ = 0;
};

Result<Skeleton<removals_bpf>> load_removals(const Mounts& mounts) {
  const Result<uint32_t> cpus = count_possible_cpus();
  if (!cpus) return cpus.error();
  const bool needs_each_cpu =
      ::libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_map_lookup_percpu_elem,
                                nullptr) != 1;
  // Room for the records of about 1,000 cgroups with one disk each. On v1 a cgroup has a record for
  // each hierarchy, so the ring is larger.
  const uint32_t ring_bytes = mounts.layout() == "v2" ? 1U << 18 : 1U << 20;
  const auto load = [&](bool by_function) {
    return load_skeleton<removals_bpf>([&](removals_bpf& opened) {
      ::bpf_program__set_autoload(opened.progs.after_destruction, by_function);
      ::bpf_program__set_autoload(opened.progs.on_rmdir, !by_function);
      opened.rodata->cpu_count = *cpus;
      opened.rodata->ring_bytes = ring_bytes;
      ::bpf_program__set_autoload(opened.progs.find_own_offset, needs_each_cpu);
      ::bpf_map__set_max_entries(opened.maps.records, ring_bytes);
      return -::bpf_map__set_max_entries(opened.maps.offsets, *cpus);
    });
  };
  // With kernel.ftrace_enabled=0, Linux 6.0 to 7.2 let an fexit program attach but never run it, so
  // use the tracepoint instead.
  const bool may_use_ftrace = read_line("/proc/sys/kernel/ftrace_enabled") != "0";
  auto program = load(may_use_ftrace);
  if (!program && may_use_ftrace) program = load(false);
  for (int cpu = 0; program && needs_each_cpu && std::cmp_less(cpu, *cpus); ++cpu) {
    uint32_t unused = 0;
    const int error = run_on_cpu((*program)->progs.find_own_offset, cpu, {}, unused);
    if (error != 0 && error != ENXIO)  // ENXIO: the CPU is offline
      return system_error(error, "can't run the BPF program");
  }
  return program;
}

}  // namespace

Result<std::unique_ptr<RemovalSource>> watch_removals(const CollectorContext& context) {
  auto program = load_removals(context.files.mounts());
  if (!program) return with_bpf_remedy(program.error(), {}, context.settings.paths);
  auto watch = std::make_unique<RemovalWatch>(std::move(*program), context);
  if (const int error = watch->listen())
    return system_error(error, "can't map the BPF program's ring buffer");
  return std::unique_ptr<RemovalSource>(std::move(watch));
}

}  // namespace cgmeter
