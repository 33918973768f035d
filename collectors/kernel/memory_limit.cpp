#include "collectors/kernel/memory_limit.h"

#include <algorithm>

#include "base/files.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {

std::optional<uint64_t> own_memory_limit(const Mounts& mounts, const std::string& own_root) {
  const Hierarchy* hierarchy = mounts.of(Controller::memory);
  if (hierarchy == nullptr) return std::nullopt;
  const std::string file = hierarchy->v2 ? "memory.max" : "memory.limit_in_bytes";
  std::optional<uint64_t> lowest;
  const auto look_in = [&](const std::string& directory) {
    const auto limit = read_number(join_path(directory, file));  // "max" is no number
    if (limit) lowest = std::min(lowest.value_or(*limit), *limit);
  };
  // In a cgroup namespace the path is "/", and only the container's own mount has the limit.
  look_in(join_path(own_root, hierarchy->v2 ? "sys/fs/cgroup" : "sys/fs/cgroup/memory"));
  const std::string text =
      read_file(join_path(own_root, "proc/self/cgroup")).or_absent().value_or("");
  std::string_view path = parse_process_cgroup(text, hierarchy->v2 ? "" : "memory").value_or("");
  for (; path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
    look_in(join_path(hierarchy->path, path));
  }
  return lowest;
}

}  // namespace cgmeter
