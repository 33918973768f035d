#pragma once

#include <optional>
#include <vector>

#include "collectors/perf/cgroup/opener.h"
#include "collectors/perf/cgroup/placement.h"

namespace cgmeter {

/// Counts the events of the given PMU kinds by opening perf events for each selected cgroup on each
/// CPU. This class decides which groups each cgroup gets, and the Opener opens the groups.
class CgroupBackend final : public PerfBackend {
 public:
  /// `opener` and `kinds` must outlive this. `kinds` may grow before a call of apply_layout().
  CgroupBackend(const BackendContext& context, Opener& opener, const PmuKinds& kinds)
      : context_(context), opener_(opener), kinds_(kinds) {}

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void apply_layout() override;
  void read() override;

 private:
  struct Counted final : Opener::Claim {
    Counted(CgroupBackend& owner, const Cgroup& cgroup);

    const CpuGroupList& wanted() const override;
    size_t min_descriptors_per_victim() const override;
    void opened() override { set_counting(true); }
    void suspended() override { set_counting(false); }
    void counted() override;
    void set_counting(bool counting) const;

    CgroupBackend& backend;
    Placement placement = Placement::covered;
    std::optional<bool> has_tasks;  // unset until cgroup.procs has been read
  };

  bool has_tasks(const Cgroup& cgroup);
  void schedule_placement();
  void place();

  BackendContext context_;
  Opener& opener_;
  const PmuKinds& kinds_;
  CpuGroupList software_groups_;
  CpuGroupList all_groups_;
  std::vector<Slot> hardware_slots_;
  PerCgroup<Counted> counted_{context_.host.observers, Until::removed};
};

}  // namespace cgmeter
