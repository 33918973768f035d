#include "collectors/bpf/skeleton.h"

#include <array>
#include <cstdio>

#include "base/log.h"
#include "base/text.h"

namespace cgmeter {
namespace {

__attribute__((format(printf, 2, 0))) int write_libbpf_message(libbpf_print_level level,
                                                               const char* format,
                                                               va_list arguments) {
  if (level == LIBBPF_DEBUG) return 0;
  std::array<char, 4096> message{};
  const int length = std::vsnprintf(message.data(), message.size(), format, arguments);
  log::write(log::Level::debug, trim(message.data()));
  return length;
}

}  // namespace

void log_libbpf() {
  ::libbpf_set_print(write_libbpf_message);
}

void disable_preallocation(bpf_object* object) {
  for (bpf_map* map = ::bpf_object__next_map(object, nullptr); map != nullptr;
       map = ::bpf_object__next_map(object, map)) {
    if (::bpf_map__type(map) == BPF_MAP_TYPE_HASH) ::bpf_map__set_map_flags(map, BPF_F_NO_PREALLOC);
  }
}

}  // namespace cgmeter
