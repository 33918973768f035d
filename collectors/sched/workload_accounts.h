#pragma once

#include <deque>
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
class WorkloadAccounts final : public CgroupObserver {
 public:
  WorkloadAccounts(const CollectorContext& context, const Workloads& workloads,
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
  void open(const Cgroup& cgroup, bool is_workload);
  std::optional<uint32_t> take_index(bool for_workload);
  void update_keys(const Cgroup& cgroup, Holder& holder);
  void drop_keys(Holder& holder);
  void close(const Cgroup& cgroup);

  CollectorContext context_;
  const Workloads& workloads_;
  std::unique_ptr<SchedProgram> program_;
  std::vector<Holder> holders_;  // by index
  std::unordered_map<const Cgroup*, uint32_t> open_;
  std::deque<uint32_t> closed_;          // the oldest first
  std::set<const Cgroup*> dispensable_;  // removed, or not known to be workloads
  std::set<const Cgroup*> refused_;      // workloads that found no room
  uint64_t prepared_ = 0;                // Scrape::number
};

}  // namespace cgmeter
