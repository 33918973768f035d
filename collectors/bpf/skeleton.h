#pragma once

#include <bpf/libbpf.h>

#include <memory>

#include "base/result.h"

namespace cgmeter {

/// Owns one of bpftool's skeletons, and with it the program's maps and attachments.
template <typename Generated>
using Skeleton = std::unique_ptr<Generated, void (*)(Generated*)>;

/// Sends libbpf's messages to the debug log.
void log_libbpf();
/// Makes the hash maps allocate their entries on demand.
void disable_preallocation(bpf_object* object);

/// Loads and attaches a program. `configure` is called with the skeleton first, to size its maps
/// and set its constants.
template <typename Generated, typename Configure>
Result<Skeleton<Generated>> load_skeleton(const Configure& configure, bool preallocate = false) {
  log_libbpf();
  Skeleton<Generated> skeleton(Generated::open(), Generated::destroy);
  if (!skeleton) return system_error(errno, "can't open the BPF program");
  configure(*skeleton);
  if (!preallocate) disable_preallocation(skeleton->obj);
  if (const int status = Generated::load(skeleton.get())) {
    // Before Linux 6.1, a tracing program's hash maps must be preallocated.
    if (status == -EINVAL && !preallocate) return load_skeleton<Generated>(configure, true);
    return system_error(-status, "can't load the BPF program");
  }
  if (const int status = Generated::attach(skeleton.get())) {
    return system_error(-status, "can't attach the BPF program");
  }
  return skeleton;
}

}  // namespace cgmeter
