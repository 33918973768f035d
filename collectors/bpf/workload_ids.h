#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "collectors/bpf/workload_map.h"
#include "collectors/tree/workloads.h"

namespace cgmeter {

/// A BPF program that keeps an "account" for each workload: a struct of totals in an array map, at
/// the workload_index() of the workload's ID.
class WorkloadProgram {
 public:
  WorkloadProgram() = default;
  WorkloadProgram(const WorkloadProgram&) = delete;
  WorkloadProgram& operator=(const WorkloadProgram&) = delete;
  virtual ~WorkloadProgram() = default;

  /// Clears the account at the ID's index, and gives the account to that ID. Throws Failure.
  virtual void open_account(WorkloadId id) = 0;
  /// Called after open_account(), and again whenever the cgroup's directories change.
  virtual void set_cgroup(WorkloadId id, const Cgroup& cgroup) = 0;
  /// Whether the account shows that the workload has had a task.
  virtual bool has_activity(WorkloadId id) = 0;
  /// Adds what the CPUs have buffered to the accounts.
  virtual void flush() = 0;
};

struct WorkloadName {
  std::shared_ptr<const Identity> identity;
  size_t hash = 0;  ///< of the readable name and the path
};

/// Gives each workload an ID, and with the ID an account in every WorkloadProgram.
///
/// Workloads are chosen when a reading is taken, but an account must exist before the tasks run. So
/// every cgroup that may become a workload gets an ID as soon as it is discovered, and each reading
/// closes the accounts of the cgroups that can no longer become workloads.
///
/// When no ID is free, an unused account is closed. An account is unused if its cgroup has never
/// held a task, or if its workload has ended. The account is taken from the larger of these two
/// sets. If all accounts are in use, a FairQueue shares the accounts among the cgroup subtrees.
class WorkloadIds final : public CgroupObserver {
 public:
  WorkloadIds(const CollectorContext& context, Workloads& workloads)
      : context_(context), workloads_(workloads) {}

  WorkloadMap& map() { return map_; }
  /// Call this before any cgroup is added. The program must outlive all later calls.
  void add_program(WorkloadProgram& program);

  /// Brings the IDs and the accounts up to date, once for each scrape.
  void prepare(const Scrape& scrape);
  /// 0 unless the cgroup is a workload with an account, or was one until its removal.
  WorkloadId id_of(const Cgroup& cgroup) const;
  /// Null if the ID's index has been reused, or if the ID is not a workload's.
  const WorkloadName* name_of(WorkloadId id) const;

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void named(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override { close(cgroup); }

 private:
  /// The workload that an account index belongs to. An Entry is kept after its account is
  /// closed, until the index is reused, so that a culprit that has ended can still be named.
  struct Entry {
    WorkloadId id = 0;
    WorkloadName name;
    bool is_workload = false;  // false for a plain cgroup that has held no task yet
    std::vector<workload_key> keys;
  };

  Entry* find(const Cgroup& cgroup);
  bool may_become_workload(const Cgroup& cgroup);
  /// Gives the cgroup an ID and an account. Does nothing if no account is free.
  void open(const Cgroup& cgroup, bool is_workload);
  void open_for_tasks(const Cgroup& cgroup);
  bool has_room() const;
  bool has_activity(const Cgroup& cgroup);
  bool is_in_use(const Cgroup& cgroup);
  void close_one_unused();
  void evict_for_fairness(const Cgroup& newcomer);
  WorkloadId take_id(const Cgroup& cgroup);
  void update_keys(const Cgroup& cgroup, Entry& entry);
  void drop_keys(Entry& entry);
  void close(const Cgroup& cgroup);

  const CollectorContext& context_;
  Workloads& workloads_;
  WorkloadMap map_{context_};
  std::vector<WorkloadProgram*> programs_;
  std::vector<Entry> entries_;  // by index
  std::unordered_map<const Cgroup*, uint32_t> open_;
  std::deque<uint32_t> closed_;                     // indexes of closed accounts, the oldest first
  std::map<uint64_t, const Cgroup*> maybe_unused_;  // by instance, so the oldest first
  std::deque<const Cgroup*> ended_;                 // removed after use, the earliest first
  // Holds the live cgroups; created the first time that all accounts are in use.
  std::optional<FairQueue> fair_queue_;
  CgroupSet refused_{context_.observers, Until::removed};  // workloads that got no account
  // The Scrape::number of the last prepare().
  uint64_t prepared_ = 0;
};

}  // namespace cgmeter
