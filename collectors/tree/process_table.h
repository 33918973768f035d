#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "collectors/kernel/cgroup_view.h"
#include "collectors/kernel/proc_files.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// Lists each cgroup's tasks, by their PIDs in the host's procfs. Each list is computed once per
/// scrape, for all collectors.
///
/// A cgroup's own task files use the reader's PID namespace, and show tasks outside it as 0 or not
/// at all. If the procfs belongs to another namespace, every /proc/PID/cgroup is read instead.
class ProcessTable {
 public:
  using Pids = std::vector<int>;

  ProcessTable(const CollectorContext& context, ProcFiles& proc);

  /// The tasks in the cgroup and its parts_of(). Null if they aren't visible, or if another cgroup
  /// is their owner. Valid during the scrape.
  const Pids* processes(const Scrape& scrape, const Cgroup& cgroup);
  const Pids* threads(const Scrape& scrape, const Cgroup& cgroup);

  /// For the root, the host's init. For a container, its init while that is in the cgroup.
  /// Otherwise another process in or below the cgroup.
  std::optional<int> main_process(const Scrape& scrape, const Cgroup& cgroup);

  /// Whether the procfs has every task of the mounted cgroups.
  bool sees_all() const { return sees_all_; }
  /// A controller of the hierarchy that lists the cgroup's tasks.
  std::optional<Controller> controller_of(const Cgroup& cgroup) const {
    const Source* source = source_of(cgroup);
    return source != nullptr ? std::optional(source->controller) : std::nullopt;
  }
  /// The lists are read anew, as for a new scrape.
  void forget_lists() { scrape_number_ = 0; }

 private:
  /// A hierarchy to read tasks from. A cgroup uses the first of sources_ that contains it.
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
    List whole_processes;  // with those of its parts
    List whole_threads;
  };
  using OwnTasks = const Pids* (ProcessTable::*)(const Scrape&, const Cgroup&);

  const Pids* with_parts(const Scrape& scrape, const Cgroup& cgroup, OwnTasks own,
                         List Members::*whole);
  const Pids* own_processes(const Scrape& scrape, const Cgroup& cgroup);
  const Pids* own_threads(const Scrape& scrape, const Cgroup& cgroup);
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

  const CollectorContext& context_;
  CgroupTree& tree_;
  const Mounts& mounts_;
  CgroupValues values_;
  ProcFiles& proc_;
  std::vector<Source> sources_;
  bool must_scan_ = false;
  bool sees_all_ = true;
  std::optional<bool> pid1_is_host_init_;
  uint64_t scrape_number_ = 0;
  uint64_t scrape_ = 0;  // rises whenever the lists are to be read anew
  uint64_t scanned_ = 0;
  bool scan_worked_ = false;
  Clock::time_point next_view_search_;
  std::unordered_map<const Cgroup*, Members> members_;  // keys may dangle: see List::scrape
};

}  // namespace cgmeter
