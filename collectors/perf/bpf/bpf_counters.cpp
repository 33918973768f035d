#include "collectors/perf/bpf/bpf_counters.h"

#include <counters.skel.h>

#include <algorithm>
#include <array>

#include "base/log.h"
#include "collectors/bpf/run_on_cpu.h"
#include "collectors/kernel/own_memory.h"
#include "collectors/perf/bpf/ancestry.h"
#include "collectors/perf/bpf/bpf_sizes.h"
#include "collectors/perf/bpf/drain.h"
#include "collectors/tree/tree.h"
#include "config/event_list.h"

namespace cgmeter {
namespace {

static_assert(sizeof(counters_count) == sizeof(Count));
static_assert(COUNTERS_MAX_EVENTS == 2 * kMaxEvents);
static_assert(CGROUP_MAX_LEVELS > CgroupTree::kMaxDepth);

/// The maps of one of the two buffers. Each pair is the main map and its preallocated spare.
struct BufferMaps {
  std::array<bpf_map*, 2> charges;
  std::array<bpf_map*, 2> ancestries;
};

BufferMaps maps_of(const counters_bpf& program, uint32_t buffer) {
  const auto& maps = program.maps;
  if (buffer == 0)
    return {{maps.charges0, maps.spare_charges0}, {maps.ancestries0, maps.spare_ancestries0}};
  return {{maps.charges1, maps.spare_charges1}, {maps.ancestries1, maps.spare_ancestries1}};
}

void size_buffer(const BufferMaps& maps, const BpfNeeds& needs, const BpfSizes& sizes) {
  for (const auto& [pair, capacity] :
       {std::pair{maps.charges, sizes.charges}, {maps.ancestries, sizes.ancestries}}) {
    ::bpf_map__set_max_entries(pair[0], capacity);
    ::bpf_map__set_max_entries(pair[1], sizes.spares);
    if (!needs.preallocated) ::bpf_map__set_map_flags(pair[0], BPF_F_NO_PREALLOC);
  }
  for (bpf_map* map : maps.charges) {
    ::bpf_map__set_value_size(map, static_cast<uint32_t>(needs.events_per_cpu * sizeof(Count)));
  }
}

uint32_t event_key(int cpu, size_t index) {
  return static_cast<uint32_t>(static_cast<size_t>(cpu) * COUNTERS_MAX_EVENTS + index);
}

}  // namespace

Result<BpfCounters> BpfCounters::load(size_t events_per_cpu, size_t entries, const Mounts& mounts,
                                      const BpfCounters* predecessor) {
  const Result<uint32_t> cpus = count_possible_cpus();
  if (!cpus) return cpus.error();
  BpfNeeds needs{*cpus, events_per_cpu, entries, !allocates_on_demand(running_kernel_version())};
  if (const auto memory = needs.preallocated ? read_own_memory() : std::nullopt)
    needs.memory_limit = memory->limit;
  const BpfSizes sizes = size_bpf_maps(needs);

  auto program = load_skeleton<counters_bpf>([&](counters_bpf& opened) {
    opened.rodata->event_count = static_cast<uint32_t>(events_per_cpu);
    opened.rodata->perf_event_is_on_v2 = mounts.is_v2(Controller::perf_event) ? 1 : 0;
    ::bpf_map__set_max_entries(opened.maps.events, event_key(static_cast<int>(*cpus), 0));
    ::bpf_map__set_max_entries(opened.maps.cpus, *cpus);
    for (const uint32_t buffer : {0U, 1U}) size_buffer(maps_of(opened, buffer), needs, sizes);
    if (predecessor == nullptr) return 0;
    const counters_bpf& old = *predecessor->program_;
    opened.rodata->program_id = old.rodata->program_id + 1;
    const int status = ::bpf_map__reuse_fd(opened.maps.events, ::bpf_map__fd(old.maps.events));
    return status != 0 ? -status
                       : -::bpf_map__reuse_fd(opened.maps.cpus, ::bpf_map__fd(old.maps.cpus));
  });
  if (!program) return program.error();
  if (sizes.charges < entries) {
    log::warn("--perf.bpf-entries: only {} fit the memory limit, as this kernel preallocates them",
              sizes.charges);
  }
  return BpfCounters(std::move(*program), events_per_cpu,
                     predecessor != nullptr ? predecessor->buffer_ : 0);
}

bool BpfCounters::task_has_moved(int cpu) {
  uint32_t moved = 0;
  return command(-1, {COUNTERS_CHECK_MOVE, static_cast<uint64_t>(cpu)}, moved) != 0 || moved != 0;
}

bool BpfCounters::is_filling_up() const {
  const BufferMaps maps = maps_of(*program_, buffer_);
  const counters_fill& fill = std::span(program_->bss->fill)[buffer_];
  return fill.charges > ::bpf_map__max_entries(maps.charges[0]) / 2 ||
         fill.ancestries > ::bpf_map__max_entries(maps.ancestries[0]) / 2;
}

int BpfCounters::set_event(int cpu, size_t index, int event_fd) {
  const uint32_t key = event_key(cpu, index);
  return -::bpf_map_update_elem(::bpf_map__fd(program_->maps.events), &key, &event_fd, BPF_ANY);
}

void BpfCounters::clear_event(int cpu, size_t index) {
  const uint32_t key = event_key(cpu, index);
  // This fails only if the index has no event.
  ::bpf_map_delete_elem(::bpf_map__fd(program_->maps.events), &key);
}

int BpfCounters::flush(int cpu, const Indexes& active, const Indexes& followers,
                       uint32_t& overflows) {
  const auto low = [](const Indexes& bits) { return (bits & Indexes(UINT64_MAX)).to_ullong(); };
  return command(cpu,
                 {COUNTERS_FLUSH, buffer_, low(active), low(active >> 64U), low(followers),
                  low(followers >> 64U)},
                 overflows);
}

int BpfCounters::command(int cpu, const std::array<uint64_t, 6>& arguments, uint32_t& answer) {
  return run_on_cpu(program_->progs.control, cpu, arguments, answer);
}

int BpfCounters::read_overflowed(int cpu, std::span<Count> counts) {
  counters_cpu state{};
  if (const int status = ::bpf_map_lookup_elem(::bpf_map__fd(program_->maps.cpus), &cpu, &state))
    return -status;
  const std::span overflowed = state.overflowed;
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = {overflowed[i].value, overflowed[i].enabled, overflowed[i].running};
  }
  return 0;
}

int BpfCounters::drain(const std::function<void(const Charge&)>& take) {
  const BufferMaps maps = maps_of(*program_, buffer_ ^ 1U);
  std::span(program_->bss->fill)[buffer_ ^ 1U] = {};
  Ancestries ancestries;
  for (const bpf_map* map : maps.ancestries) {
    if (const int error = drain_ancestries(map, ancestries)) return error;
  }
  const auto take_entry = [&](const counters_key& key, std::span<const Count> counts) {
    take({key.cgroup_id, ancestries[key.cgroup_id], static_cast<int>(key.cpu), counts});
  };
  for (const bpf_map* map : maps.charges) {
    if (const int error = drain_map<counters_key, Count>(map, take_entry)) return error;
  }
  return 0;
}

}  // namespace cgmeter
