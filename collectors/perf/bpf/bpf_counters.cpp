#include "collectors/perf/bpf/bpf_counters.h"

#include <bpf/bpf.h>
#include <counters.skel.h>
#include <counters_casting.skel.h>

#include <algorithm>
#include <array>

#include "base/log.h"
#include "collectors/bpf/run_on_cpu.h"
#include "collectors/kernel/own_memory.h"
#include "collectors/perf/bpf/charge_sums.h"
#include "collectors/tree/tree.h"
#include "config/event_list.h"

namespace cgmeter {
namespace {

static_assert(COUNTERS_MAX_EVENTS == 2 * kMaxEvents);
static_assert(COUNTERS_MAX_LEVEL >= CgroupTree::kMaxDepth);

constexpr uint32_t kWordBytes = sizeof(uint64_t);

/// The two skeletons have the same layout, so one can be cast to the other.
counters_bpf* open_casting_counters(const bpf_object_open_opts* options) {
  static_assert(sizeof(counters_casting_bpf) == sizeof(counters_bpf));
  return static_cast<counters_bpf*>(static_cast<void*>(counters_casting_bpf::open(options)));
}

/// A buffer's map of charges, and the map's preallocated spare.
std::array<bpf_map*, 2> maps_of(const counters_bpf& program, uint32_t buffer) {
  const auto& maps = program.maps;
  if (buffer == 0) return {maps.charges0, maps.spare_charges0};
  return {maps.charges1, maps.spare_charges1};
}

uint32_t event_key(int cpu, size_t index) {
  return static_cast<uint32_t>(static_cast<size_t>(cpu) * COUNTERS_MAX_EVENTS + index);
}

uint32_t cache_key(int cpu, uint32_t buffer) {
  return static_cast<uint32_t>(cpu) * 2 + buffer;
}

void size_maps(counters_bpf& opened, const BpfLoadParams& shape, const BpfMapLimits& room,
               uint32_t cpus) {
  constexpr uint32_t kSpareEntries = 512;
  ::bpf_map__set_max_entries(opened.maps.events, event_key(static_cast<int>(cpus), 0));
  ::bpf_map__set_max_entries(opened.maps.cpus, cpus);
  ::bpf_map__set_max_entries(opened.maps.caches, cache_key(static_cast<int>(cpus), 0));
  ::bpf_map__set_value_size(opened.maps.caches, shape.cache_words() * kWordBytes);
  ::bpf_map__set_value_size(opened.maps.zeros, shape.charge_words() * kWordBytes);
  for (const uint32_t buffer : {0U, 1U}) {
    const auto [charges, spare] = maps_of(opened, buffer);
    for (bpf_map* map : {charges, spare})
      ::bpf_map__set_value_size(map, shape.charge_words() * kWordBytes);
    ::bpf_map__set_max_entries(charges, bpf_map_entries(shape, room));
    if (room.preallocated) continue;
    ::bpf_map__set_map_flags(charges, BPF_F_NO_PREALLOC);
    ::bpf_map__set_max_entries(spare, kSpareEntries);
  }
}

/// Moves the map's entries to `sums`, and counts them in `entries`. Returns 0 or an errno.
int drain_map(const bpf_map* map, ChargeSums& sums, size_t& entries) {
  constexpr uint32_t kBatch = 256;
  const size_t length = ::bpf_map__value_size(map) / kWordBytes;
  std::vector<counters_key> keys(kBatch);
  std::vector<uint64_t> words(kBatch * length);
  uint32_t position = 0;
  for (bool first = true;; first = false) {
    uint32_t count = kBatch;
    const int error =
        -::bpf_map_lookup_and_delete_batch(::bpf_map__fd(map), first ? nullptr : &position,
                                           &position, keys.data(), words.data(), &count, nullptr);
    if (error != 0 && error != ENOENT) return error;
    for (size_t i = 0; i < count; ++i)
      sums.add_entry(keys[i], std::span(words).subspan(i * length, length));
    entries += count;
    if (error == ENOENT) return 0;
  }
}

}  // namespace

Result<std::unique_ptr<BpfCounters>> BpfCounters::load(const BpfLoadParams& shape, size_t entries,
                                                       const Mounts& mounts,
                                                       const BpfCounters* predecessor) {
  const Result<uint32_t> cpus = count_possible_cpus();
  if (!cpus) return cpus.error();
  BpfMapLimits room{entries, !allocates_on_demand(running_kernel_version())};
  if (const auto memory = read_own_memory()) room.memory_limit = memory->limit;

  KernelBtf kernel;
  const Result<const btf*> types = kernel.prepare_load();
  if (!types) return types.error();
  const bool may_cast = ::btf__find_by_name_kind(*types, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;

  auto hook = std::make_unique<SwitchHook>();
  const auto configure = [&](counters_bpf& opened) {
    hook->configure(opened, opened.progs.on_switch);
    auto& constants = *opened.rodata;
    constants.perf_event_type_id =
        static_cast<uint32_t>(::btf__find_by_name_kind(*types, "perf_event", BTF_KIND_STRUCT));
    constants.event_count = static_cast<uint32_t>(shape.events_per_cpu);
    constants.calls_helpers = shape.calls_helpers ? 1 : 0;
    constants.charge_words = shape.charge_words();
    constants.cached_cgroups = shape.cached_cgroups();
    constants.perf_event_is_on_v2 = mounts.is_v2(Controller::perf_event) ? 1 : 0;
    size_maps(opened, shape, room, *cpus);
    if (predecessor == nullptr) return 0;
    const counters_bpf& old = *predecessor->program_;
    constants.program_id = old.rodata->program_id + 1;
    const int status = ::bpf_map__reuse_fd(opened.maps.events, ::bpf_map__fd(old.maps.events));
    return status != 0 ? -status
                       : -::bpf_map__reuse_fd(opened.maps.cpus, ::bpf_map__fd(old.maps.cpus));
  };
  auto program =
      load_skeleton<counters_bpf>(configure, may_cast ? open_casting_counters : counters_bpf::open);
  if (!program) return program.error();
  if (auto error = hook->start()) return *std::move(error);
  if (const uint32_t fitting = bpf_map_entries(shape, room); fitting < entries) {
    log::warn("--perf.bpf-entries: only {} fit the memory limit, as this kernel preallocates them",
              fitting);
  }
  return std::make_unique<BpfCounters>(std::move(*program), std::move(hook), shape,
                                       predecessor != nullptr ? predecessor->buffer_ : 0);
}

bool BpfCounters::task_has_moved(int cpu) {
  const std::array<uint64_t, 2> arguments{COUNTERS_CHECK_MOVE, static_cast<uint64_t>(cpu)};
  uint32_t moved = 0;
  return run_on_cpu(program_->progs.control, -1, arguments, moved) != 0 || moved != 0;
}

bool BpfCounters::is_filling_up(const ClassByCpu& cpus) const {
  std::vector<uint64_t> cache(shape_.cache_words());
  uint64_t entries = 0;
  for (const auto& [cpu, cpu_class] : cpus) {
    if (read_cache(cpu, buffer_, cache) == 0) entries += cache[COUNTERS_INSERTIONS];
  }
  return entries > ::bpf_map__max_entries(maps_of(*program_, buffer_)[0]) / 2;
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

int BpfCounters::flush(int cpu, const counters_plan& plan) {
  program_->bss->next_plan = plan;
  program_->bss->next_plan.buffer = buffer_;
  uint32_t unused = 0;
  return run_on_cpu(program_->progs.control, cpu, std::array<uint64_t, 2>{COUNTERS_FLUSH}, unused);
}

int BpfCounters::stop(int cpu) {
  // A map update replaces the whole counters_cpu, and the program may be in the middle of a charge
  // on that CPU. So read the value first, and write the last charge's counter readings back
  // unchanged.
  const int map = ::bpf_map__fd(program_->maps.cpus);
  counters_cpu state{};
  ::bpf_map_lookup_elem(map, &cpu, &state);
  state.program = 0;
  state.plan = {.buffer = state.plan.buffer, .cpu_class = state.plan.cpu_class};
  return -::bpf_map_update_elem(map, &cpu, &state, BPF_ANY);
}

int BpfCounters::read_cache(int cpu, uint32_t buffer, std::span<uint64_t> cache) const {
  const uint32_t key = cache_key(cpu, buffer);
  return -::bpf_map_lookup_elem(::bpf_map__fd(program_->maps.caches), &key, cache.data());
}

Result<BpfCounters::Drained> BpfCounters::drain(const ClassByCpu& cpus,
                                                const std::function<void(const Charge&)>& take) {
  const uint32_t buffer = buffer_ ^ 1U;
  ChargeSums sums(shape_);
  Drained drained;
  int error = 0;
  for (const bpf_map* map : maps_of(*program_, buffer)) {
    if (const int failure = drain_map(map, sums, drained.entries)) error = failure;
  }
  std::vector<uint64_t> cache(shape_.cache_words());
  const std::vector<uint64_t> empty(cache.size());
  for (const auto& [cpu, cpu_class] : cpus) {
    const int read_error = read_cache(cpu, buffer, cache);
    // Clear the cache: its charges must not be added twice, and their map entries have just been
    // deleted.
    const uint32_t key = cache_key(cpu, buffer);
    const int write_error =
        -::bpf_map_update_elem(::bpf_map__fd(program_->maps.caches), &key, empty.data(), BPF_ANY);
    if (read_error != 0 || write_error != 0) {
      error = std::max(read_error, write_error);
      continue;
    }
    sums.add_cache(cpu_class, cache);
    drained.overflows += cache[COUNTERS_OVERFLOWS];
  }
  sums.for_each(take);
  if (error != 0) return system_error(error, "can't read the BPF map");
  return drained;
}

}  // namespace cgmeter
