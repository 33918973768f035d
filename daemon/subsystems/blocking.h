#pragma once

#include "collectors/blocking/collector.h"
#include "daemon/subsystems/subsystem.h"

namespace cgmeter {

/// The collector `blocking`, with its BPF program.
class BlockingSubsystem final : public Subsystem {
 public:
  /// `proc` and `ids` must outlive the collector.
  BlockingSubsystem(const CollectorContext& context, ProcFiles& proc, WorkloadIds& ids);

  std::vector<NamedCollector> make_collectors() override;

 private:
  const CollectorContext& context_;
  ProcFiles& proc_;
  WorkloadIds& ids_;
  std::unique_ptr<BlockingProgram> program_;  // null if it is not wanted, or did not load
};

}  // namespace cgmeter
