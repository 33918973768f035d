#pragma once

#include <bpf/libbpf.h>
#include <malloc.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "collectors/bpf/kernel_btf.h"
#include "config/settings.h"

namespace cgmeter {

/// Owns one of bpftool's skeletons, and with it the program's maps and attachments.
template <typename Generated>
using Skeleton = std::unique_ptr<Generated, void (*)(Generated*)>;

/// Major and minor.
using KernelVersion = std::pair<uint64_t, uint64_t>;

/// From `uname -r`.
KernelVersion parse_kernel_version(std::string_view release);
KernelVersion running_kernel_version();

/// Whether a tracing program's hash maps may use BPF_F_NO_PREALLOC. A trial load is no safe test:
/// before Linux 6.1 such a program may load with a WARN, which is a panic under panic_on_warn.
inline bool allocates_on_demand(KernelVersion version) {
  return version >= KernelVersion(6, 1);
}

/// The error of a program that didn't load or run, with the remedy for its cause. `kernel_needs` is
/// appended to the words "it needs a kernel with BTF".
Error with_bpf_remedy(Error error, std::string_view kernel_needs, const Paths& paths);

/// The number of possible CPUs. A map that is indexed by CPU needs this many entries, as CPUs may
/// come online later.
Result<uint32_t> count_possible_cpus();

/// The max_entries that an LRU map needs in order to hold `entries` entries. Each online CPU
/// reserves up to 128 entries for its local free list.
uint32_t lru_entries_for(uint32_t entries);

/// Sends libbpf's messages to the debug log.
void log_libbpf();
/// The error for a load that has just failed, with the verifier's reason if it gave one.
Error load_error(int code);
/// Extracts the reason from the end of a verifier's log in libbpf's message. Empty for any other
/// message.
std::string verifier_reason(std::string_view message);

/// Loads and attaches a program. `configure` is called with the opened skeleton, to size the maps
/// and set the constants, and returns 0 or an errno.
/// The program may use no type of a kernel module.
template <typename Generated, typename Configure>
Result<Skeleton<Generated>> load_skeleton(
    const Configure& configure, Generated* (*open)(const bpf_object_open_opts*) = Generated::open) {
  log_libbpf();
  KernelBtf kernel;
  const Result<const btf*> kernel_types = kernel.prepare_load();
  if (!kernel_types) return kernel_types.error();
  // Without btf_custom_path, libbpf would search the modules' BTF for any type that vmlinux lacks,
  // and that search needs CAP_SYS_ADMIN.
  const RelocationFile types;
  const bpf_object_open_opts options{.sz = sizeof options, .btf_custom_path = types.path()};
  Skeleton<Generated> skeleton(open(&options), Generated::destroy);
  int error = skeleton ? configure(*skeleton) : errno;
  if (error == 0) error = types.fill(**kernel_types, skeleton->obj);
  if (error != 0) return system_error(error, "can't open the BPF program");
  const int load_status = Generated::load(skeleton.get());
  ::malloc_trim(0);  // libbpf has freed its own copies of the kernel's BTF
  if (load_status != 0) return load_error(-load_status);
  // If libbpf's probe for BPF_F_MMAPABLE fails for lack of memory or descriptors, libbpf loads the
  // program without mapping its global variables.
  if constexpr (requires { skeleton->bss; }) {
    if (skeleton->bss == nullptr)
      return system_error(ENOMEM, "can't map the BPF program's variables");
  }
  if (const int status = Generated::attach(skeleton.get())) {
    return system_error(-status, "can't attach the BPF program");
  }
  return skeleton;
}

}  // namespace cgmeter
