#pragma once

#include <memory>
#include <vector>

#include "collectors/blocking/blocking_maps.h"
#include "collectors/bpf/mapped_array.h"
#include "collectors/bpf/skeleton.h"
#include "collectors/bpf/switch_hook.h"
#include "collectors/bpf/workload_ids.h"

struct blocking_bpf;

namespace cgmeter {

/// Owns the loaded and attached programs of blocking.bpf.c, and their maps.
class BlockingProgram final : public WorkloadProgram {
 public:
  /// Adds the program to `ids`.
  static Result<std::unique_ptr<BlockingProgram>> load(const CollectorContext& context,
                                                       WorkloadIds& ids);
  BlockingProgram(const CollectorContext& context, Skeleton<blocking_bpf> program,
                  std::unique_ptr<SwitchHook> hook);

  void open_account(WorkloadId id) override;
  void set_cgroup(WorkloadId /*id*/, const Cgroup& /*cgroup*/) override {}
  bool has_activity(WorkloadId id) override;
  /// Charges the sleeps that are still in progress. Runs on the calling CPU, and sends no IPI.
  void flush() override;

  /// The reference is valid until the next open_account().
  blocking_account& account(WorkloadId id) { return accounts_[workload_index(id)]; }
  /// Returns a copy of the workload's culprit table for this harm, or an empty table if the
  /// workload currently has none.
  culprit_table culprits_of(WorkloadId id, harm kind);

 private:
  /// The next two functions return 0 or an errno.
  int attach_optional_hooks();
  int walk_threads();
  victim* find_victim(WorkloadId id, harm kind);

  CollectorContext context_;
  Skeleton<blocking_bpf> program_;
  std::unique_ptr<SwitchHook> hook_;
  std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links_;
  MappedArray<blocking_account> accounts_;
  MappedArray<std::array<victim, RECORDS_IN_SET>> victims_;
  uint64_t lost_sleepers_ = 0;
};

}  // namespace cgmeter
