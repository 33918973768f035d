#include "collectors/perf/bpf/bpf_backend.h"

#include <algorithm>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

/// The delay between a cgroup's removal and a check of how full the BPF maps are. The maps must not
/// fill up with the entries of removed cgroups, even if nobody scrapes.
constexpr std::chrono::milliseconds kFillCheckDelay{500};
constexpr size_t kMaxForgottenIds = 16384;
constexpr size_t kMaxIdsOfOneCgroup = 256;

/// Each software event is a group of its own, so that one event can be added or removed without
/// reopening the others.
std::map<int, CpuGroups> groups_by_cpu(const Layout& layout, const PmuKinds& kinds,
                                       const CpuGroups& extras) {
  std::map<int, CpuGroups> by_cpu;
  for (const PmuKind kind : kinds) {
    for (const auto& cpu_group : layout.cpu_groups(kind)) {
      const CpuGroups groups =
          kind == PmuKind::software ? split_into_singles(*cpu_group) : CpuGroups{cpu_group};
      std::ranges::copy(groups, std::back_inserter(by_cpu[cpu_group->cpu]));
    }
  }
  for (const auto& cpu_group : extras) by_cpu[cpu_group->cpu].push_back(cpu_group);
  return by_cpu;
}

constexpr KernelNeeds kCountersNeeds{{5, 13}, " that lets tracing programs read perf events"};

}  // namespace

Result<std::unique_ptr<BpfBackend>> BpfBackend::create(const BackendContext& context,
                                                       const PmuKinds& kinds) {
  size_t most_events = 1;
  for (const auto& [cpu, cpu_groups] : groups_by_cpu(context.layout, kinds, {})) {
    size_t events = 0;
    for (const auto& cpu_group : cpu_groups) events += cpu_group->slots.size();
    most_events = std::max(most_events, events);
  }
  auto counters = BpfCounters::load(most_events, context.host.settings.perf.bpf_entries,
                                    context.host.files.mounts());
  const Paths& paths = context.host.settings.paths;
  if (!counters) return with_bpf_remedy(counters.error(), kCountersNeeds, paths);
  auto backend = std::make_unique<BpfBackend>(context, kinds, std::move(*counters));
  const auto error = backend->sync_cpus();
  if (error && backend->slots_.empty()) return with_bpf_remedy(*error, kCountersNeeds, paths);
  return backend;
}

BpfBackend::BpfBackend(const BackendContext& context, const PmuKinds& kinds, BpfCounters counters)
    : context_(context),
      kinds_(kinds),
      counters_(std::move(counters)),
      move_timer_(
          context.host.loop, [this] { flush_moved_tasks(); }, Urgency::urgent),
      fill_timer_(context.host.loop, [this] {
        if (counters_.is_filling_up() || forgotten_.size() > kMaxForgottenIds) drain();
      }) {}

void BpfBackend::changed(const Cgroup& cgroup, std::string_view file) {
  // The moved task may be running on another CPU, where the BPF program doesn't see the move.
  if (moves_tasks(file)) move_timer_.arm({});
  const uint64_t id = file.empty() ? context_.cgroup_id(cgroup) : 0;
  if (id == 0) return;
  if (std::vector<uint64_t>& ids = ids_[&cgroup]; ids.empty() || ids.back() != id) {
    if (!ids.empty()) fill_timer_.arm(kFillCheckDelay);
    ids.push_back(id);
    forget_ids(cgroup, kMaxIdsOfOneCgroup);
  }
  by_id_[id] = &cgroup;
  // A task may have been moved in before inotify watched the cgroup.
  if (!cgroup.is_root()) move_timer_.arm({});
  if (!cgroup.selected) return;
  EventTotals& totals = context_.totals[&cgroup];
  start_counting(totals);
  for (Undiscovered& undiscovered : undiscovered_) {
    if (const auto early = undiscovered.extract(id)) totals.add(early.mapped());
  }
}

void BpfBackend::removed(const Cgroup& /*cgroup*/) {
  fill_timer_.arm(kFillCheckDelay);
}

void BpfBackend::forget(const Cgroup& cgroup) {
  const auto key =
      cgroup.selected ? context_.host.continuity.key_for_successor(cgroup) : std::nullopt;
  if (key) {
    for (const uint64_t id : ids_[&cgroup]) forgotten_[id] = *key;
  }
  forget_ids(cgroup, 0);
}

void BpfBackend::forget_ids(const Cgroup& cgroup, size_t kept) {
  for (std::vector<uint64_t>& ids = ids_[&cgroup]; ids.size() > kept; ids.erase(ids.begin())) {
    const auto owner = by_id_.find(ids.front());  // a different Cgroup after a rename
    if (owner != by_id_.end() && owner->second == &cgroup) by_id_.erase(owner);
  }
}

void BpfBackend::apply_layout() {
  if (const auto error = sync_cpus()) context_.host.faults.report(Fault::perf_open, *error);
  for (const auto& [cgroup, ids] : ids_) {
    if (cgroup->selected && !cgroup->removed) start_counting(context_.totals[cgroup]);
  }
}

void BpfBackend::read() {
  if (incomplete_) {
    apply_layout();
  } else {
    drain();
  }
}

BackendUsage BpfBackend::usage() const {
  size_t descriptors = 0;
  for (const auto& [number, cpu] : cpus_) descriptors += cpu.descriptors();
  return {descriptors, 0, entries_drained_};
}

std::optional<Error> BpfBackend::sync_cpus() {
  std::map<int, CpuGroups> wanted = groups_by_cpu(context_.layout, kinds_, extras_);
  for (const auto& [number, cpu_groups] : wanted) cpus_.try_emplace(number, number);
  std::optional<Error> first_error;
  for (auto& [number, cpu] : cpus_) {
    auto error = cpu.open_missing(wanted[number], context_, counters_);
    if (!first_error) first_error = std::move(error);
  }
  incomplete_ = first_error.has_value();

  std::optional<BpfCounters> replaced = resize();
  counters_.swap_buffers();
  for (auto& [number, cpu] : cpus_) {
    if (flush(cpu)) continue;
    cpu.give_up();
    incomplete_ |= !wanted[number].empty();
  }
  if (replaced) replaced->swap_buffers();
  take_charges(replaced ? &*replaced : nullptr);

  slots_.clear();
  for (auto& [number, cpu] : cpus_) {
    cpu.close_unwanted(counters_);
    cpu.list_slots(slots_);
  }
  return first_error;
}

std::optional<BpfCounters> BpfBackend::resize() {
  size_t events = 1;
  for (const auto& [number, cpu] : cpus_) events = std::max(events, cpu.index_limit());
  if (events == counters_.events_per_cpu()) return std::nullopt;
  auto resized = BpfCounters::load(events, context_.host.settings.perf.bpf_entries,
                                   context_.host.files.mounts(), &counters_);
  if (resized) return std::exchange(counters_, std::move(*resized));
  if (events > counters_.events_per_cpu()) {
    context_.host.faults.report(Fault::bpf, resized.error());
    for (auto& [number, cpu] : cpus_) cpu.drop_from(counters_.events_per_cpu());
    incomplete_ = true;
  }
  return std::nullopt;
}

bool BpfBackend::flush(BpfCpu& cpu) {
  const int error = cpu.flush(counters_);
  if (error != 0 && error != ENXIO) {  // ENXIO: the CPU is offline
    context_.host.faults.report(Fault::bpf, system_error(error, "can't run the BPF program"));
  }
  const Cgroup& root = context_.host.tree.root();
  if (const uint32_t overflows = cpu.take_overflows(counters_, context_.totals[&root])) {
    context_.host.faults.count(
        Fault::bpf_map_full,
        {ENOSPC, "the BPF map is full, so some counts go only to the root cgroup",
         "raise --perf.bpf-entries"},
        overflows);
  }
  return error == 0;
}

void BpfBackend::flush_moved_tasks() {
  for (auto& [number, cpu] : cpus_) {
    if (counters_.task_has_moved(number)) flush(cpu);
  }
}

void BpfBackend::drain() {
  counters_.swap_buffers();
  for (auto& [number, cpu] : cpus_) flush(cpu);
  take_charges(nullptr);
}

void BpfBackend::take_charges(BpfCounters* replaced) {
  undiscovered_[1] = std::exchange(undiscovered_[0], {});
  entries_drained_ = 0;
  const auto take = [&](const BpfCounters::Charge& charge) {
    ++entries_drained_;
    const BpfCpu& cpu = cpus_.at(charge.cpu);
    add_counts(charge.cgroup_id, cpu, charge.counts);
    for (const uint64_t id : charge.ancestor_ids) add_counts(id, cpu, charge.counts);
  };
  for (BpfCounters* counters : {replaced, &counters_}) {
    if (const int error = counters != nullptr ? counters->drain(take) : 0) {
      context_.host.faults.report(Fault::bpf, system_error(error, "can't read the BPF map"));
    }
  }
  forgotten_.clear();
  for (auto& [key, late] : std::exchange(late_counts_, {})) context_.carry_over(key, late);
  for (const auto& [cgroup, ids] : ids_) {
    if (ids.size() > 1) forget_ids(*cgroup, 1);
  }
}

void BpfBackend::add_counts(uint64_t cgroup_id, const BpfCpu& cpu, std::span<const Count> counts) {
  if (const auto known = by_id_.find(cgroup_id); known != by_id_.end()) {
    if (known->second->selected) cpu.add(counts, context_.totals[known->second]);
  } else if (const auto gone = forgotten_.find(cgroup_id); gone != forgotten_.end()) {
    cpu.add(counts, late_counts_[gone->second]);
  } else {
    cpu.add(counts, undiscovered_[0][cgroup_id]);
  }
}

void BpfBackend::start_counting(EventTotals& totals) const {
  for (const Slot slot : slots_) totals.add(slot, {});
  for (const PmuKind kind : kinds_) totals.set_counting(kind, true);
}

}  // namespace cgmeter
