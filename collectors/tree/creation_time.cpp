#include "collectors/tree/creation_time.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/files.h"
#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {

uint64_t read_boot_time(const std::string& procfs) {
  constexpr std::array<std::string_view, 1> kKey{"btime"};
  std::array<Number, 1> value;
  if (const auto text = read_file(join_path(procfs, "stat")).or_absent())
    parse_keyed(*text, kKey, value);
  return value[0].value_or(0);
}

std::optional<std::chrono::system_clock::time_point> creation_time(const Cgroup& cgroup,
                                                                   const Mounts& mounts,
                                                                   uint64_t boot_time) {
  Number oldest;
  const auto v2 = mounts.index_of(Controller::unified);
  bool has_looked = v2 && cgroup.directories.at(*v2).inode != 0 && cgroup.found_at_start;
  for (size_t i = 0; i < mounts.hierarchies().size(); ++i) {
    if (cgroup.directories.at(i).inode == 0) continue;
    const Hierarchy& hierarchy = mounts.hierarchies()[i];
    // stat() leaves the file's inode in the kernel's cache, so stat a control file in only one v1
    // hierarchy.
    const bool needs_file = hierarchy.v2 || !std::exchange(has_looked, true);
    for (const char* file : {"", hierarchy.v2 ? "cgroup.events" : "cgroup.clone_children"}) {
      if (*file != '\0' && !needs_file) continue;
      const std::string path = join_path(cgroup.relative_path(), file);
      struct stat status {};
      if (::fstatat(hierarchy.root.get(), path.c_str(), &status, 0) != 0) continue;
      const auto modified = static_cast<uint64_t>(std::max<time_t>(status.st_mtime, 0));
      oldest = std::min(oldest.value_or(UINT64_MAX), std::max(modified, boot_time));
    }
    if (oldest && !cgroup.found_at_start) break;  // all its directories are new
  }
  if (!oldest) return std::nullopt;
  return std::chrono::system_clock::from_time_t(static_cast<time_t>(*oldest));
}

}  // namespace cgmeter
