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
/// cgroup.procs, cgroup.threads and tasks give PIDs in the reader's PID namespace, and show tasks
/// outside that namespace as 0 or not at all. So if the procfs belongs to another PID namespace,
/// the lists are built from every /proc/PID/cgroup instead.
class ProcessTable {
 public:
  using Pids = std::vector<int>;

  ProcessTable(const CollectorContext& context, ProcFiles& proc);

  /// The tasks in the cgroup and in the descendants that parts_of() returns. Null if the tasks
  /// aren't visible, or if they are listed under an ancestor instead: see owner_of(). The table
  /// owns the list, which is valid during the scrape.
  const Pids* processes(const Scrape& scrape, const Cgroup& cgroup);
  const Pids* threads(const Scrape& scrape, const Cgroup& cgroup);

  /// A process that represents the cgroup. For the root cgroup, the host's init. For a container,
  /// the container's init while that process is in the cgroup. Otherwise any process in or below
  /// the cgroup.
  std::optional<int> main_process(const Scrape& scrape, const Cgroup& cgroup);

  /// Whether the procfs has every task of the mounted cgroups.
  bool sees_all() const { return sees_all_; }
  /// A controller of the hierarchy that lists the cgroup's tasks.
  std::optional<Controller> controller_of(const Cgroup& cgroup) const {
    const Source* source = source_of(cgroup);
    return source != nullptr ? std::optional(source->controller) : std::nullopt;
  }
  /// Discards the cached lists, so that they are read again within the same scrape.
  void forget_lists() { scrape_number_ = 0; }

 private:
  /// A hierarchy to read tasks from. A cgroup uses the first entry of sources_ in which it exists.
  struct Source {
    Controller controller;
    std::string_view name;  // the controller's name in /proc/PID/cgroup; empty for v2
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
    List whole_processes;  // including the processes of the cgroup's parts_of()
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
  uint64_t scrape_ = 0;  // the lists' generation: a List with another `scrape` is stale
  uint64_t scanned_ = 0;
  bool scan_worked_ = false;
  Clock::time_point next_view_search_;
  // A key may point to a destroyed cgroup. List::scrape marks the lists of such a key as stale.
  std::unordered_map<const Cgroup*, Members> members_;
};

}  // namespace cgmeter
