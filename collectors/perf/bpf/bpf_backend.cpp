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

Error with_counters_remedy(const Error& error, const BpfLoadParams& shape, const Paths& paths) {
  constexpr std::string_view kForHelpers = " that lets tracing programs read perf events";
  constexpr std::string_view kOtherwise = " and CONFIG_FAIR_GROUP_SCHED";
  return with_bpf_remedy(error, shape.calls_helpers ? kForHelpers : kOtherwise, paths);
}

Result<std::unique_ptr<BpfCounters>> load_counters(const BpfLoadParams& shape,
                                                   const CollectorContext& host,
                                                   const BpfCounters* predecessor = nullptr) {
  auto counters =
      BpfCounters::load(shape, host.settings.perf.bpf_entries, host.files.mounts(), predecessor);
  if (!counters) return with_counters_remedy(counters.error(), shape, host.settings.paths);
  return counters;
}

/// The BpfLoadParams that the program needs in order to count these groups.
BpfLoadParams shape_for(const std::map<int, CpuGroups>& by_cpu) {
  BpfLoadParams shape;
  std::set<std::vector<Slot>> classes;
  for (const auto& [cpu, cpu_groups] : by_cpu) {
    std::vector<Slot> slots;
    for (const auto& cpu_group : cpu_groups) {
      slots.insert(slots.end(), cpu_group->slots.begin(), cpu_group->slots.end());
      shape.calls_helpers |= source_of(cpu_group->group) == COUNTERS_LEADER;
    }
    shape.events_per_cpu = std::max(shape.events_per_cpu, slots.size());
    classes.insert(slots);
  }
  shape.cpu_classes = std::max(shape.cpu_classes, classes.size());
  return shape;
}

}  // namespace

Result<std::unique_ptr<BpfBackend>> BpfBackend::create(const BackendContext& context,
                                                       const PmuKinds& kinds) {
  const BpfLoadParams shape = shape_for(groups_by_cpu(context.layout, kinds, {}));
  auto counters = load_counters(shape, context.host);
  if (!counters) return counters.error();
  auto backend = std::make_unique<BpfBackend>(context, kinds, std::move(*counters));
  const auto error = backend->sync_cpus();
  if (error && backend->usage().descriptors == 0)
    return with_counters_remedy(*error, shape, context.host.settings.paths);
  return backend;
}

std::optional<Error> BpfBackend::why_no_core_events(const CollectorContext& host) {
  const auto counters = load_counters({.calls_helpers = true}, host);
  return counters ? std::nullopt : std::optional(counters.error());
}

BpfBackend::BpfBackend(const BackendContext& context, const PmuKinds& kinds,
                       std::unique_ptr<BpfCounters> counters)
    : context_(context),
      kinds_(kinds),
      counters_(std::move(counters)),
      move_timer_(
          context.host.loop, [this] { flush_moved_tasks(); }, Urgency::urgent),
      fill_timer_(context.host.loop, [this] {
        if (counters_->is_filling_up(classes_.by_cpu()) || forgotten_.size() > kMaxForgottenIds)
          drain();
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
    auto error = cpu.open_missing(wanted[number], context_, *counters_);
    if (!first_error) first_error = std::move(error);
  }
  incomplete_ = first_error.has_value();

  std::unique_ptr<BpfCounters> replaced = reshape(shape_for(wanted).cpu_classes);
  if (replaced) replaced->swap_buffers();
  CpuClasses classes(cpus_);
  if (const int error = flush_all(classes))
    first_error = system_error(error, "can't run the BPF program");
  take_charges(replaced.get());
  classes_ = std::move(classes);
  for (auto& [number, cpu] : cpus_) cpu.close_unwanted(*counters_);
  return first_error;
}

std::unique_ptr<BpfCounters> BpfBackend::reshape(size_t cpu_classes) {
  BpfLoadParams shape{.cpu_classes = cpu_classes};
  for (const auto& [number, cpu] : cpus_) cpu.widen(shape);
  const BpfLoadParams loaded = counters_->shape();
  if (shape == loaded) return nullptr;
  auto reshaped = load_counters(shape, context_.host, counters_.get());
  if (reshaped) return std::exchange(counters_, std::move(*reshaped));
  if (shape.events_per_cpu > loaded.events_per_cpu ||
      (shape.calls_helpers && !loaded.calls_helpers)) {
    context_.host.faults.report(Fault::bpf, reshaped.error());
    for (auto& [number, cpu] : cpus_) cpu.drop_beyond(loaded);
    incomplete_ = true;
  }
  return nullptr;
}

int BpfBackend::flush(int cpu, const CpuClasses& classes) {
  const int error = cpus_.at(cpu).flush(*counters_, classes.by_cpu().at(cpu));
  incomplete_ |= error != 0;
  if (error != 0 && error != ENXIO) {  // ENXIO: the CPU is offline
    context_.host.faults.report(Fault::bpf, system_error(error, "can't run the BPF program"));
  }
  return error;
}

int BpfBackend::flush_all(const CpuClasses& classes) {
  counters_->swap_buffers();
  std::optional<int> least_error;
  for (const auto& [number, cpu] : cpus_) {
    const int error = flush(number, classes);
    if (cpu.descriptors() > 0) least_error = std::min(error, least_error.value_or(error));
  }
  return least_error.value_or(0);
}

void BpfBackend::flush_moved_tasks() {
  for (const auto& [number, cpu] : cpus_) {
    if (counters_->task_has_moved(number)) flush(number, classes_);
  }
}

void BpfBackend::drain() {
  flush_all(classes_);
  take_charges(nullptr);
}

void BpfBackend::take_charges(BpfCounters* replaced) {
  undiscovered_[1] = std::exchange(undiscovered_[0], {});
  entries_drained_ = 0;
  const auto take = [&](const BpfCounters::Charge& charge) {
    if (charge.cgroup_ids.empty())
      classes_.add(charge, context_.totals[&context_.host.tree.root()]);
    for (const uint64_t id : charge.cgroup_ids) {
      if (EventTotals* totals = totals_of(id)) classes_.add(charge, *totals);
    }
  };
  for (BpfCounters* counters : {replaced, counters_.get()}) {
    if (counters == nullptr) continue;
    const auto drained = counters->drain(classes_.by_cpu(), take);
    if (!drained) {
      context_.host.faults.report(Fault::bpf, drained.error());
      continue;
    }
    entries_drained_ += drained->entries;
    if (drained->overflows == 0) continue;
    context_.host.faults.count(
        Fault::bpf_map_full,
        {ENOSPC, "the BPF map is full, so some counts go only to the root cgroup",
         "raise --perf.bpf-entries"},
        drained->overflows);
  }
  forgotten_.clear();
  for (auto& [key, late] : std::exchange(late_counts_, {})) context_.carry_over(key, late);
  for (const auto& [cgroup, ids] : ids_) {
    if (ids.size() > 1) forget_ids(*cgroup, 1);
  }
}

EventTotals* BpfBackend::totals_of(uint64_t cgroup_id) {
  if (const auto known = by_id_.find(cgroup_id); known != by_id_.end())
    return known->second->selected ? &context_.totals[known->second] : nullptr;
  const auto gone = forgotten_.find(cgroup_id);
  return gone != forgotten_.end() ? &late_counts_[gone->second] : &undiscovered_[0][cgroup_id];
}

void BpfBackend::start_counting(EventTotals& totals) const {
  for (const Slot slot : classes_.slots()) totals.add(slot, {});
  for (const PmuKind kind : kinds_) totals.set_counting(kind, true);
}

}  // namespace cgmeter
