#include "collectors/perf/bpf_counters.h"

#include <counters.skel.h>

#include <algorithm>
#include <array>

#include "collectors/bpf/ancestry.h"
#include "collectors/bpf/drain.h"
#include "collectors/perf/counters_maps.h"
#include "collectors/tree/tree.h"
#include "config/event_list.h"

namespace cgmeter {

static_assert(sizeof(counters_count) == sizeof(Count));
static_assert(COUNTERS_MAX_EVENTS == kMaxEvents);
static_assert(CGROUP_MAX_LEVELS > CgroupTree::kMaxDepth);

Result<BpfCounters> BpfCounters::load(size_t events_per_cpu, size_t entries) {
  const int possible = ::libbpf_num_possible_cpus();
  if (possible < 0) return system_error(-possible, "can't count the possible CPUs");
  const auto cpus = static_cast<uint32_t>(possible);
  const auto events = static_cast<uint32_t>(events_per_cpu);
  const uint32_t capacity =
      entries > 0 ? static_cast<uint32_t>(entries) : std::max(32768U, cpus * 2048);
  auto program = load_skeleton<counters_bpf>([&](counters_bpf& opened) {
    opened.rodata->event_count = events;
    ::bpf_map__set_max_entries(opened.maps.events, cpus * events);
    ::bpf_map__set_max_entries(opened.maps.cpus, cpus);
    for (bpf_map* map : {opened.maps.charges0, opened.maps.charges1}) {
      ::bpf_map__set_value_size(map, events * uint32_t{sizeof(Count)});
      ::bpf_map__set_max_entries(map, capacity);
    }
    for (bpf_map* map : {opened.maps.ancestries0, opened.maps.ancestries1}) {
      ::bpf_map__set_max_entries(map, std::min(capacity, 32768U));
    }
  });
  if (!program) return program.error();
  return BpfCounters(std::move(*program), events_per_cpu);
}

int BpfCounters::stop(int cpu) {
  uint32_t overflows = 0;
  int first_error = command(cpu, COUNTERS_STOP, overflows);  // fails on an offline CPU
  for (size_t i = 0; i < events_per_cpu_; ++i) {
    const auto index = static_cast<uint32_t>(static_cast<size_t>(cpu) * events_per_cpu_ + i);
    const int error = -::bpf_map_delete_elem(::bpf_map__fd(program_->maps.events), &index);
    if (error != ENOENT && first_error == 0) first_error = error;
  }
  return first_error;
}

int BpfCounters::set_event(int cpu, size_t index, int event_fd) {
  const auto key = static_cast<uint32_t>(static_cast<size_t>(cpu) * events_per_cpu_ + index);
  return -::bpf_map_update_elem(::bpf_map__fd(program_->maps.events), &key, &event_fd, BPF_ANY);
}

int BpfCounters::start(int cpu, uint32_t& overflows) {
  return command(cpu, COUNTERS_START, overflows);
}

int BpfCounters::flush(int cpu, uint32_t& overflows) {
  return command(cpu, COUNTERS_FLUSH, overflows);
}

int BpfCounters::command(int cpu, uint64_t what, uint32_t& overflows) {
  const std::array<uint64_t, 2> arguments{what, buffer_};
  bpf_test_run_opts options{};
  options.sz = sizeof options;
  options.ctx_in = arguments.data();
  options.ctx_size_in = sizeof arguments;
  options.flags = BPF_F_TEST_RUN_ON_CPU;
  options.cpu = static_cast<uint32_t>(cpu);
  // The kernel returns success even if it skipped the program for the task that it interrupted.
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (const int status =
            ::bpf_prog_test_run_opts(::bpf_program__fd(program_->progs.control), &options))
      return -status;
    if ((options.retval & COUNTERS_DONE) != 0) {
      overflows = options.retval & ~COUNTERS_DONE;
      return 0;
    }
    ::usleep(100);
  }
  return EAGAIN;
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
  const auto& maps = program_->maps;
  Ancestries ancestries;
  if (const int error =
          drain_ancestries(buffer_ == 0 ? maps.ancestries1 : maps.ancestries0, ancestries))
    return error;
  return drain_map<counters_key, Count>(
      buffer_ == 0 ? maps.charges1 : maps.charges0,
      [&](const counters_key& key, std::span<const Count> counts) {
        take({key.cgroup_id, ancestries[key.cgroup_id], static_cast<int>(key.cpu), counts});
      });
}

}  // namespace cgmeter
