#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "collectors/sched/program.h"
#include "collectors/tree/workloads.h"

namespace cgmeter {

/// Gives each workload an account in the BPF program.
///
/// Workloads are chosen at a reading, but an account must be there before the tasks run. So every
/// cgroup that may become one gets an account as it is found, and each reading corrects that.
///
/// When there is no room, an account that is not in use is closed: that of a cgroup that has never
/// held a task, or of a workload that has ended, whichever kind is the more numerous. Past that,
/// workloads with tasks share the room by FairQueue.
class WorkloadAccounts final : public CgroupObserver {
 public:
  WorkloadAccounts(const CollectorContext& context, Workloads& workloads,
                   std::unique_ptr<SchedProgram> program)
      : context_(context), workloads_(workloads), program_(std::move(program)) {}

  /// Brings the accounts up to date for that scrape, unless it has done so already.
  void prepare(const Scrape& scrape);
  /// 0 unless the cgroup is a workload with an account, or was one until its removal.
  Ticket ticket_of(const Cgroup& cgroup) const;
  /// Null if that is no longer known, or if it is no workload.
  const Identity* holder_of(Ticket ticket) const;
  SchedProgram& program() { return *program_; }

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void named(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override { close(cgroup); }

 private:
  /// It stays as it is after closing, for a culprit that has ended, until its index is reused.
  struct Holder {
    Ticket ticket = 0;
    std::shared_ptr<const Identity> identity;
    bool is_workload = false;  // and not just a plain cgroup that has held no task yet
    std::vector<workload_key> keys;
  };

  Holder* find(const Cgroup& cgroup);
  bool may_become_workload(const Cgroup& cgroup);
  /// Does nothing if there is no room.
  void open(const Cgroup& cgroup, bool is_workload);
  void open_for_tasks(const Cgroup& cgroup);
  bool has_room() const;
  bool has_waited(const Cgroup& cgroup);
  bool is_in_use(const Cgroup& cgroup);
  void close_one_unused();
  void close_fair_victim(const Cgroup& newcomer);
  Ticket take_ticket(const Cgroup& cgroup);
  void update_keys(const Cgroup& cgroup, Holder& holder);
  void drop_keys(Holder& holder);
  void close(const Cgroup& cgroup);

  CollectorContext context_;
  Workloads& workloads_;
  std::unique_ptr<SchedProgram> program_;
  std::vector<Holder> holders_;  // by index
  std::unordered_map<const Cgroup*, uint32_t> open_;
  std::deque<uint32_t> closed_;                     // the oldest first
  std::map<uint64_t, const Cgroup*> maybe_unused_;  // by instance, so the oldest first
  std::deque<const Cgroup*> ended_;                 // removed after use, the earliest first
  std::optional<FairQueue> fair_queue_;  // of the living, once all accounts have been in use
  std::set<const Cgroup*> refused_;      // workloads that found no room
  uint64_t prepared_ = 0;                // Scrape::number
};

}  // namespace cgmeter
