#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "config/settings.h"

namespace cgmeter {

/// `unified` stands for the files that v2 has without a controller: cpu.stat, *.pressure,
/// cgroup.events. On v2 `cpuacct` maps to those files too, and `blkio` is the io controller.
enum class Controller { cpu, cpuacct, cpuset, memory, blkio, pids, hugetlb, perf_event, unified };
inline constexpr size_t kControllerCount = 9;

/// The inode of a hierarchy's true root. A subtree that is mounted in a container has another.
inline constexpr uint64_t kKernelRootInode = 1;

/// One mounted tree of cgroups.
struct Hierarchy {
  std::string path;
  Fd root;
  bool v2 = false;
  bool real = false;  ///< a cgroup filesystem, not a plain directory
};

/// Where each controller's cgroups are.
class Mounts {
 public:
  static Result<Mounts> find(const Paths& paths);

  /// At most kControllerCount.
  const std::vector<Hierarchy>& hierarchies() const { return hierarchies_; }
  std::optional<size_t> index_of(Controller controller) const {
    return index_.at(static_cast<size_t>(controller));
  }
  /// Null if the controller is not mounted.
  const Hierarchy* of(Controller controller) const {
    const auto index = index_of(controller);
    return index ? &hierarchies_[*index] : nullptr;
  }
  /// False if any hierarchy is a plain directory, as in tests.
  bool are_real() const { return std::ranges::all_of(hierarchies_, &Hierarchy::real); }
  bool is_v2(Controller controller) const {
    return of(controller) != nullptr && of(controller)->v2;
  }

  /// "v1", "v2" or "hybrid".
  std::string layout() const;

 private:
  Mounts() = default;
  void add(Controller controller, const std::string& path, bool v2);

  std::vector<Hierarchy> hierarchies_;
  std::array<std::optional<size_t>, kControllerCount> index_;
};

/// On v2, perf_event is on everywhere without being asked for, but only from the first time that a
/// controller is enabled at the root. Returns that as an error, if none is enabled there now.
std::optional<Error> why_children_lack_perf(const Mounts& mounts);

}  // namespace cgmeter
