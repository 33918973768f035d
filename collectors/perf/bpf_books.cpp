#include "collectors/perf/bpf_books.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <unordered_map>

#include "base/embedded.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/perf/book_shared.h"
#include "collectors/tree/tree.h"
#include "config/event_list.h"

namespace cgmeter {

std::span<const EmbeddedFile> bpf_object_files();

namespace {

static_assert(sizeof(book_count) == sizeof(Count));
static_assert(BOOK_MAX_EVENTS == kMaxEvents);
static_assert(BOOK_MAX_LEVELS > CgroupTree::kMaxDepth);

__attribute__((format(printf, 2, 0))) int log_libbpf(libbpf_print_level level, const char* format,
                                                     va_list arguments) {
  if (level == LIBBPF_DEBUG) return 0;
  std::array<char, 4096> message{};
  const int length = std::vsnprintf(message.data(), message.size(), format, arguments);
  log::write(log::Level::debug, trim(message.data()));
  return length;
}

int program_fd(const bpf_object* object, const char* name) {
  return ::bpf_program__fd(::bpf_object__find_program_by_name(object, name));
}

/// Calls `take` with each key and the first of its `values_per_key` values.
template <typename Key, typename Value, typename Take>
int take_all_entries(int map, size_t values_per_key, Take&& take) {
  constexpr uint32_t kBatch = 256;
  std::vector<Key> keys(kBatch);
  std::vector<Value> values(kBatch * values_per_key);
  uint32_t position = 0;
  for (bool first = true;; first = false) {
    uint32_t count = kBatch;
    const int error = -::bpf_map_lookup_and_delete_batch(
        map, first ? nullptr : &position, &position, keys.data(), values.data(), &count, nullptr);
    if (error != 0 && error != ENOENT) return error;
    for (size_t i = 0; i < count; ++i) take(keys[i], &values[i * values_per_key]);
    if (error == ENOENT) return 0;
  }
}

}  // namespace

Result<BpfBooks::Object> BpfBooks::open_and_load(size_t events_per_cpu, size_t entries,
                                                 bool preallocate) {
  const std::string_view bytes = bpf_object_files().front().bytes;
  Object object(::bpf_object__open_mem(bytes.data(), bytes.size(), nullptr), ::bpf_object__close);
  if (!object) return system_error(errno, "can't open the BPF program");
  const int cpus = ::libbpf_num_possible_cpus();
  if (cpus < 0) return system_error(-cpus, "can't count the possible CPUs");

  const auto events = static_cast<uint32_t>(events_per_cpu);
  const auto possible = static_cast<uint32_t>(cpus);
  const uint32_t capacity =
      entries > 0 ? static_cast<uint32_t>(entries) : std::max(32768U, possible * 2048);
  for (bpf_map* map = ::bpf_object__next_map(object.get(), nullptr); map != nullptr;
       map = ::bpf_object__next_map(object.get(), map)) {
    const std::string_view name = ::bpf_map__name(map);
    if (name.ends_with(".rodata")) ::bpf_map__set_initial_value(map, &events, sizeof events);
    if (name == "events") ::bpf_map__set_max_entries(map, possible * events);
    if (name == "cpus") ::bpf_map__set_max_entries(map, possible);
    if (name.starts_with("bookings")) {
      ::bpf_map__set_value_size(map, events * uint32_t{sizeof(Count)});
      ::bpf_map__set_max_entries(map, capacity);
    }
    if (name.starts_with("lineages")) ::bpf_map__set_max_entries(map, std::min(capacity, 32768U));
    if (::bpf_map__type(map) == BPF_MAP_TYPE_HASH && !preallocate) {
      ::bpf_map__set_map_flags(map, BPF_F_NO_PREALLOC);
    }
  }
  if (const int status = ::bpf_object__load(object.get())) {
    return system_error(-status, "can't load the BPF program");
  }
  return object;
}

Result<BpfBooks> BpfBooks::load(size_t events_per_cpu, size_t entries) {
  ::libbpf_set_print(log_libbpf);
  auto object = open_and_load(events_per_cpu, entries, false);
  if (!object && object.error().code == EINVAL) {
    object = open_and_load(events_per_cpu, entries, true);  // as kernels before 6.1 demand
  }
  if (!object) return object.error();
  std::vector<Fd> hooks;
  // A program with BTF has its tracepoint from the time that it was loaded.
  for (const auto& [name, tracepoint] : {std::pair<const char*, const char*>{"on_switch", nullptr},
                                         {"on_move", "cgroup_attach_task"}}) {
    const int hook = ::bpf_raw_tracepoint_open(tracepoint, program_fd(object->get(), name));
    if (hook < 0) return system_error(-hook, "can't attach the BPF program");
    hooks.emplace_back(hook);
  }
  return BpfBooks(std::move(*object), std::move(hooks), events_per_cpu);
}

int BpfBooks::stop(int cpu) {
  uint32_t spills = 0;
  int first_error = command(cpu, BOOK_STOP, spills);  // fails on an offline CPU
  for (size_t i = 0; i < events_per_cpu_; ++i) {
    const auto index = static_cast<uint32_t>(static_cast<size_t>(cpu) * events_per_cpu_ + i);
    const int error = -::bpf_map_delete_elem(map("events"), &index);
    if (error != ENOENT && first_error == 0) first_error = error;
  }
  return first_error;
}

int BpfBooks::set_event(int cpu, size_t index, int event_fd) {
  const auto key = static_cast<uint32_t>(static_cast<size_t>(cpu) * events_per_cpu_ + index);
  return -::bpf_map_update_elem(map("events"), &key, &event_fd, BPF_ANY);
}

int BpfBooks::start(int cpu, uint32_t& spills) {
  return command(cpu, BOOK_START, spills);
}

int BpfBooks::flush(int cpu, uint32_t& spills) {
  return command(cpu, BOOK_FLUSH, spills);
}

int BpfBooks::command(int cpu, uint64_t what, uint32_t& spills) {
  const std::array<uint64_t, 2> arguments{what, side_};
  bpf_test_run_opts options{};
  options.sz = sizeof options;
  options.ctx_in = arguments.data();
  options.ctx_size_in = sizeof arguments;
  options.flags = BPF_F_TEST_RUN_ON_CPU;
  options.cpu = static_cast<uint32_t>(cpu);
  // The kernel reports success also where it ran no program for the task that it interrupted.
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (const int status = ::bpf_prog_test_run_opts(program_fd(object_.get(), "obey"), &options))
      return -status;
    if ((options.retval & BOOK_OBEYED) != 0) {
      spills = options.retval & ~BOOK_OBEYED;
      return 0;
    }
    ::usleep(100);
  }
  return EAGAIN;
}

int BpfBooks::read_spilled(int cpu, std::span<Count> counts) {
  book_cpu state{};
  if (const int status = ::bpf_map_lookup_elem(map("cpus"), &cpu, &state)) return -status;
  const std::span spilled = state.spilled;
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = {spilled[i].value, spilled[i].enabled, spilled[i].running};
  }
  return 0;
}

int BpfBooks::drain(const std::function<void(const Booking&)>& take) {
  const std::string left = std::to_string(side_ ^ 1U);
  std::unordered_map<uint64_t, std::vector<uint64_t>> ancestors;
  const int error = take_all_entries<uint64_t, book_lineage>(
      map("lineages" + left), 1, [&](uint64_t id, const book_lineage* lineage) {
        const std::span ids = lineage->ancestors;
        ancestors[id].assign(ids.begin(), std::find(ids.begin(), ids.end(), 0));
      });
  if (error != 0) return error;
  return take_all_entries<book_key, Count>(map("bookings" + left), events_per_cpu_,
                                           [&](const book_key& key, const Count* counts) {
                                             take({key.cgroup_id,
                                                   ancestors[key.cgroup_id],
                                                   static_cast<int>(key.cpu),
                                                   {counts, events_per_cpu_}});
                                           });
}

int BpfBooks::map(const std::string& name) const {
  return ::bpf_object__find_map_fd_by_name(object_.get(), name.c_str());
}

}  // namespace cgmeter
