#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "collectors/kernel/cgroup_view.h"
#include "collectors/kernel/proc_files.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// Which tasks are in which cgroup, numbered as in the host's procfs. Each answer is worked out
/// once in a scrape, for all collectors.
///
/// A cgroup's own lists are numbered for the reader's PID namespace, and give zeros or nothing for
/// tasks outside it. When that is not the namespace of the procfs, every /proc/PID/cgroup is read.
class ProcessTable {
 public:
  using Pids = std::vector<int>;

  ProcessTable(const CollectorContext& context, ProcFiles& proc);

  /// Those directly in the cgroup, or null if they can't be seen. Valid for the scrape.
  const Pids* processes(const Scrape& scrape, const Cgroup& cgroup);
  const Pids* threads(const Scrape& scrape, const Cgroup& cgroup);

  /// The host's first process for the root, a container's first while it is there, or else another
  /// in or below the cgroup.
  std::optional<int> main_process(const Scrape& scrape, const Cgroup& cgroup);

 private:
  /// Where a cgroup's tasks are looked up: in the first of these hierarchies that has it.
  struct Source {
    Controller controller;
    std::string_view name;  // in /proc/PID/cgroup
    std::optional<CgroupView> view;
  };
  struct List {
    uint64_t scrape = 0;
    bool known = false;
    Pids pids;
  };
  struct Members {
    List processes;
    List threads;
  };

  void begin(const Scrape& scrape);
  const Source* source_of(const Cgroup& cgroup) const;
  bool read_list(const Cgroup& cgroup, Controller controller, std::string_view file, Pids& pids);
  void scan();
  void find_views();
  const Cgroup* find_own_cgroup(const Source& source, std::string_view own_path);
  void add_threads_of(int pid, Pids& threads);
  bool is_inside(int pid, const Cgroup& cgroup);
  bool pid1_is_host_init();
  std::optional<int> any_process(const Scrape& scrape, const Cgroup& cgroup);

  CgroupTree& tree_;
  const Mounts& mounts_;
  CgroupValues values_;
  ProcFiles& proc_;
  std::vector<Source> sources_;
  bool must_scan_ = false;
  bool sees_all_ = true;  // the procfs has every task of the mounted cgroups
  std::optional<bool> pid1_is_host_init_;
  uint64_t scrape_ = 0;  // the latest Scrape::number
  uint64_t scanned_ = 0;
  bool scan_worked_ = false;
  Clock::time_point next_view_search_;
  std::unordered_map<const Cgroup*, Members> members_;  // keys may dangle: see List::scrape
};

}  // namespace cgmeter
