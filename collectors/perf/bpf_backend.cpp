#include "collectors/perf/bpf_backend.h"

#include <algorithm>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

/// After a removal, so that the entries of cgroups that have gone are freed without any scrape.
constexpr std::chrono::milliseconds kDrainDelay{500};

std::map<int, Sites> sites_by_cpu(const Layout& layout) {
  std::map<int, Sites> by_cpu;
  for (const Pmu::Kind kind : {Pmu::software, Pmu::core}) {
    for (const auto& site : layout.sites(kind)) by_cpu[site->cpu].push_back(site);
  }
  return by_cpu;
}

size_t count_events(const Sites& sites) {
  size_t count = 0;
  for (const auto& site : sites) count += site->slots.size();
  return count;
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
  auto books =
      BpfBooks::load(most_events_on_a_cpu(context.layout), context.host.settings.perf.bpf_entries);
  if (!books) return with_bpf_remedy(books.error());
  auto backend = std::make_unique<BpfBackend>(context, std::move(*books));
  const auto error = backend->sync_cpus();
  if (error && backend->cpus_.empty()) return with_bpf_remedy(*error);
  return backend;
}

BpfBackend::BpfBackend(const BackendContext& context, BpfBooks books)
    : context_(context),
      books_(std::move(books)),
      flush_timer_(context.host.loop, [this] { flush_cpus(); }),
      drain_timer_(context.host.loop, [this] { drain(); }) {}

void BpfBackend::added(Cgroup& cgroup) {
  changed(cgroup, {});
}

void BpfBackend::changed(Cgroup& cgroup, std::string_view file) {
  // The task that was moved may be running on another CPU than the mover, unseen by the program.
  if (moves_tasks(file)) flush_timer_.arm({});
  const uint64_t id = file.empty() ? id_of(cgroup) : 0;
  if (id == 0) return;
  forget(cgroup);
  by_id_[id] = &cgroup;
  ids_[&cgroup] = id;
  if (!cgroup.selected) return;
  Tally& tally = context_.tallies[&cgroup];
  start_counting(tally);
  for (Unclaimed& unclaimed : unclaimed_) {
    if (const auto early = unclaimed.extract(id)) tally.add(early.mapped());
  }
}

void BpfBackend::removed(Cgroup& /*cgroup*/) {
  drain_timer_.arm(kDrainDelay);
}

void BpfBackend::forget(const Cgroup& cgroup) {
  const auto id = ids_.extract(&cgroup);
  if (!id) return;
  const auto owner = by_id_.find(id.mapped());  // another, after a rename
  if (owner != by_id_.end() && owner->second == &cgroup) by_id_.erase(owner);
}

void BpfBackend::follow_layout() {
  const size_t events = most_events_on_a_cpu(context_.layout);
  std::optional<BpfBooks> resized;
  if (events != books_.events_per_cpu()) {
    auto books = BpfBooks::load(events, context_.host.settings.perf.bpf_entries);
    if (books) resized.emplace(std::move(*books));
    if (!books) context_.host.faults.report(Fault::bpf, books.error());
  }
  // A booking lists its counts in the order of its CPU's events. So a CPU whose events change is
  // stopped first, and drained while its bookings still mean what they did.
  const std::map<int, Sites> wanted = sites_by_cpu(context_.layout);
  for (const auto& [cpu, open] : cpus_) {
    if (!resized && wanted.contains(cpu) && wanted.at(cpu) == open.sites) continue;
    uint32_t spills = 0;  // drain() asks again, and reports a failure too
    static_cast<void>(books_.flush(cpu, spills));
    static_cast<void>(books_.stop(cpu));
  }
  drain();
  if (resized) {
    cpus_.clear();
    books_ = std::move(*resized);
  }
  if (const auto error = sync_cpus()) context_.host.faults.report(Fault::perf_open, *error);
  for (const auto& [cgroup, id] : ids_) {
    if (cgroup->selected && !cgroup->gone) start_counting(context_.tallies[cgroup]);
  }
}

void BpfBackend::read() {
  if (incomplete_) {
    follow_layout();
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
    static_cast<void>(books_.stop(open.first));  // the map, too, holds the events open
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
  if (count_events(sites) > books_.events_per_cpu()) return failure(E2BIG);
  auto lease = context_.host.descriptors.take(count_events(sites));
  if (!lease) return failure(EMFILE);
  CpuEvents events;
  events.sites = sites;
  events.lease = std::move(*lease);
  if (const int error = books_.stop(cpu)) return failure(error);
  for (const auto& site : sites) {
    auto group = OpenGroup::open(context_.kernel, site->group, -1, cpu);
    if (!group) return group.error();
    for (size_t i = 0; i < group->size(); ++i) {
      if (const int error = books_.set_event(cpu, events.slots.size(), group->fd(i))) {
        return failure(error);
      }
      events.slots.push_back(site->slots[i]);
    }
    events.groups.push_back(std::move(*group));
  }
  events.spilled.resize(events.slots.size());
  if (const int error = books_.start(cpu, events.spills)) return failure(error);
  return events;
}

void BpfBackend::flush_cpus() {
  for (auto& [cpu, events] : cpus_) {
    uint32_t spills = events.spills;
    const int error = books_.flush(cpu, spills);
    if (error != 0 && error != ENXIO) {  // ENXIO: it has gone offline
      context_.host.faults.report(Fault::bpf, system_error(error, "can't run the BPF program"));
    }
    if (spills != events.spills) take_spills(cpu, events, spills);
  }
}

void BpfBackend::take_spills(int cpu, CpuEvents& events, uint32_t spills) {
  std::vector<Count> counts(events.spilled.size());
  if (books_.read_spilled(cpu, counts) != 0) return;  // it will be there next time
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = difference(counts[i], events.spilled[i]);
    events.spilled[i] += counts[i];
  }
  credit(id_of(context_.host.tree.root()), events, counts);
  context_.host.faults.report(Fault::bpf_map_full,
                              {ENOSPC,
                               "the BPF map is full, so some counts go only to the root "
                               "cgroup",
                               "raise --perf.bpf-entries"},
                              (spills - std::exchange(events.spills, spills)) & INT32_MAX);
}

void BpfBackend::drain() {
  drain_timer_.cancel();
  unclaimed_[1] = std::exchange(unclaimed_[0], {});
  books_.turn();
  flush_cpus();
  entries_drained_ = 0;
  const int error = books_.drain([&](const BpfBooks::Booking& booking) {
    ++entries_drained_;
    const auto events = cpus_.find(booking.cpu);
    if (events == cpus_.end()) return;
    credit(booking.cgroup_id, events->second, booking.counts);
    for (const uint64_t id : booking.ancestor_ids) credit(id, events->second, booking.counts);
  });
  if (error != 0)
    context_.host.faults.report(Fault::bpf, system_error(error, "can't read the BPF map"));
}

void BpfBackend::credit(uint64_t cgroup_id, const CpuEvents& events,
                        std::span<const Count> counts) {
  const auto known = by_id_.find(cgroup_id);
  if (known != by_id_.end() && !known->second->selected) return;
  Tally& tally = known != by_id_.end() ? context_.tallies[known->second] : unclaimed_[0][cgroup_id];
  for (size_t i = 0; i < events.slots.size(); ++i) tally.add(events.slots[i], counts[i]);
}

void BpfBackend::start_counting(Tally& tally) const {
  for (const auto& [cpu, events] : cpus_) {
    for (const Slot slot : events.slots) tally.add(slot, {});
  }
  tally.set_counting(Pmu::software, true);
  tally.set_counting(Pmu::core, true);
}

uint64_t BpfBackend::id_of(const Cgroup& cgroup) const {
  const size_t hierarchy = context_.host.files.mounts().index_of(Controller::perf_event).value();
  return cgroup.directories.at(hierarchy).inode;
}

}  // namespace cgmeter
