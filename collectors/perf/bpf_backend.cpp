#include "collectors/perf/bpf_backend.h"

#include <algorithm>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

/// The delay from a cgroup's removal to a drain, which frees its entries even if nobody scrapes.
constexpr std::chrono::milliseconds kDrainDelay{500};

std::map<int, Sites> sites_by_cpu(const Layout& layout) {
  std::map<int, Sites> by_cpu;
  for (const PmuKind kind : {PmuKind::software, PmuKind::core}) {
    for (const auto& site : layout.sites(kind)) by_cpu[site->cpu].push_back(site);
  }
  return by_cpu;
}

size_t most_events_on_a_cpu(const Layout& layout) {
  size_t most = 1;
  for (const auto& [cpu, sites] : sites_by_cpu(layout)) most = std::max(most, count_events(sites));
  return most;
}

Error with_bpf_remedy(Error error) {
  if (error.code == EPERM) {
    error.remedy =
        "it needs root, or CAP_BPF and CAP_PERFMON, and a seccomp profile that allows bpf";
  } else if (error.code != EMFILE) {
    error.remedy =
        "it needs Linux 5.13 or later with BTF (/sys/kernel/btf/vmlinux), and "
        "--log.level=debug shows the details";
  }
  return error;
}

}  // namespace

Result<std::unique_ptr<BpfBackend>> BpfBackend::create(const BackendContext& context) {
  auto counters = BpfCounters::load(most_events_on_a_cpu(context.layout),
                                    context.host.settings.perf.bpf_entries);
  if (!counters) return with_bpf_remedy(counters.error());
  auto backend = std::make_unique<BpfBackend>(context, std::move(*counters));
  const auto error = backend->sync_cpus();
  if (error && backend->cpus_.empty()) return with_bpf_remedy(*error);
  return backend;
}

BpfBackend::BpfBackend(const BackendContext& context, BpfCounters counters)
    : context_(context),
      counters_(std::move(counters)),
      flush_timer_(context.host.loop, [this] { flush_cpus(); }),
      drain_timer_(context.host.loop, [this] { drain(); }) {}

void BpfBackend::changed(const Cgroup& cgroup, std::string_view file) {
  // The moved task may be running on another CPU, where the BPF program doesn't see the move.
  if (moves_tasks(file)) flush_timer_.arm({});
  const uint64_t id = file.empty() ? context_.cgroup_id(cgroup) : 0;
  if (id == 0) return;
  forget(cgroup);
  by_id_[id] = &cgroup;
  ids_[&cgroup] = id;
  if (!cgroup.selected) return;
  EventTotals& totals = context_.totals[&cgroup];
  start_counting(totals);
  for (Undiscovered& undiscovered : undiscovered_) {
    if (const auto early = undiscovered.extract(id)) totals.add(early.mapped());
  }
}

void BpfBackend::removed(const Cgroup& /*cgroup*/) {
  drain_timer_.arm(kDrainDelay);
}

void BpfBackend::forget(const Cgroup& cgroup) {
  const auto id = ids_.extract(&cgroup);
  if (!id) return;
  const auto owner = by_id_.find(id.mapped());  // a different Cgroup after a rename
  if (owner != by_id_.end() && owner->second == &cgroup) by_id_.erase(owner);
}

void BpfBackend::apply_layout() {
  const size_t events = most_events_on_a_cpu(context_.layout);
  std::optional<BpfCounters> resized;
  if (events != counters_.events_per_cpu()) {
    auto counters = BpfCounters::load(events, context_.host.settings.perf.bpf_entries);
    if (counters) resized.emplace(std::move(*counters));
    if (!counters) context_.host.faults.report(Fault::bpf, counters.error());
  }
  // A map entry lists its counts in the order of its CPU's events. A CPU whose events change is
  // therefore stopped, and its entries drained, before the new events are opened.
  const std::map<int, Sites> wanted = sites_by_cpu(context_.layout);
  for (const auto& [cpu, open] : cpus_) {
    if (!resized && wanted.contains(cpu) && wanted.at(cpu) == open.sites) continue;
    uint32_t overflows = 0;  // drain() asks again, and reports a failure too
    static_cast<void>(counters_.flush(cpu, overflows));
    static_cast<void>(counters_.stop(cpu));
  }
  drain();
  if (resized) {
    cpus_.clear();
    counters_ = std::move(*resized);
  }
  if (const auto error = sync_cpus()) context_.host.faults.report(Fault::perf_open, *error);
  for (const auto& [cgroup, id] : ids_) {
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

BackendStatus BpfBackend::status() const {
  size_t descriptors = 0;
  for (const auto& [cpu, events] : cpus_) descriptors += events.lease.count();
  return {Backend::bpf, descriptors, 0, entries_drained_};
}

std::optional<Error> BpfBackend::sync_cpus() {
  std::map<int, Sites> wanted = sites_by_cpu(context_.layout);
  std::erase_if(cpus_, [&](const auto& open) {
    const auto found = wanted.find(open.first);
    if (found != wanted.end() && found->second == open.second.sites) return false;
    static_cast<void>(counters_.stop(open.first));  // the map also keeps the events open
    return true;
  });
  std::optional<Error> first_error;
  for (const auto& [cpu, sites] : wanted) {
    if (cpus_.contains(cpu)) continue;
    auto opened = open_cpu(cpu, sites);
    if (opened) {
      cpus_.emplace(cpu, std::move(*opened));
    } else if (!first_error) {
      first_error = opened.error();
    }
  }
  incomplete_ = first_error.has_value();
  return first_error;
}

Result<BpfBackend::CpuEvents> BpfBackend::open_cpu(int cpu, const Sites& sites) {
  const auto failure = [&](int error) {
    return system_error(error, fmt::format("can't set up BPF counting on CPU {}", cpu));
  };
  if (count_events(sites) > counters_.events_per_cpu()) return failure(E2BIG);
  auto lease = context_.host.descriptors.take(count_events(sites));
  if (!lease) return failure(EMFILE);
  CpuEvents events;
  events.sites = sites;
  events.lease = std::move(*lease);
  if (const int error = counters_.stop(cpu)) return failure(error);
  for (const auto& site : sites) {
    auto group = OpenGroup::open(context_.kernel, site->group, -1, cpu);
    if (!group) return group.error();
    for (size_t i = 0; i < group->size(); ++i) {
      if (const int error = counters_.set_event(cpu, events.slots.size(), group->fd(i))) {
        return failure(error);
      }
      events.slots.push_back(site->slots[i]);
    }
    events.groups.push_back(std::move(*group));
  }
  events.overflowed.resize(events.slots.size());
  if (const int error = counters_.start(cpu, events.overflows)) return failure(error);
  return events;
}

void BpfBackend::flush_cpus() {
  for (auto& [cpu, events] : cpus_) {
    uint32_t overflows = events.overflows;
    const int error = counters_.flush(cpu, overflows);
    if (error != 0 && error != ENXIO) {  // ENXIO: the CPU is offline
      context_.host.faults.report(Fault::bpf, system_error(error, "can't run the BPF program"));
    }
    if (overflows != events.overflows) take_overflows(cpu, events, overflows);
  }
}

void BpfBackend::take_overflows(int cpu, CpuEvents& events, uint32_t overflows) {
  std::vector<Count> counts(events.overflowed.size());
  if (counters_.read_overflowed(cpu, counts) != 0) return;  // retried at the next flush
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = difference(counts[i], events.overflowed[i]);
    events.overflowed[i] += counts[i];
  }
  add_counts(context_.cgroup_id(context_.host.tree.root()), events, counts);
  context_.host.faults.count(Fault::bpf_map_full,
                             {ENOSPC,
                              "the BPF map is full, so some counts go only to the root "
                              "cgroup",
                              "raise --perf.bpf-entries"},
                             (overflows - std::exchange(events.overflows, overflows)) & INT32_MAX);
}

void BpfBackend::drain() {
  drain_timer_.cancel();
  undiscovered_[1] = std::exchange(undiscovered_[0], {});
  counters_.swap_buffers();
  flush_cpus();
  entries_drained_ = 0;
  const int error = counters_.drain([&](const BpfCounters::Charge& charge) {
    ++entries_drained_;
    const auto events = cpus_.find(charge.cpu);
    if (events == cpus_.end()) return;
    add_counts(charge.cgroup_id, events->second, charge.counts);
    for (const uint64_t id : charge.ancestor_ids) add_counts(id, events->second, charge.counts);
  });
  if (error != 0)
    context_.host.faults.report(Fault::bpf, system_error(error, "can't read the BPF map"));
}

void BpfBackend::add_counts(uint64_t cgroup_id, const CpuEvents& events,
                            std::span<const Count> counts) {
  const auto known = by_id_.find(cgroup_id);
  if (known != by_id_.end() && !known->second->selected) return;
  EventTotals& totals =
      known != by_id_.end() ? context_.totals[known->second] : undiscovered_[0][cgroup_id];
  for (size_t i = 0; i < events.slots.size(); ++i) totals.add(events.slots[i], counts[i]);
}

void BpfBackend::start_counting(EventTotals& totals) const {
  for (const auto& [cpu, events] : cpus_) {
    for (const Slot slot : events.slots) totals.add(slot, {});
  }
  totals.set_counting(PmuKind::software, true);
  totals.set_counting(PmuKind::core, true);
}

}  // namespace cgmeter
