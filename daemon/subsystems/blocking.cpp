#include "daemon/subsystems/blocking.h"

namespace cgmeter {

BlockingSubsystem::BlockingSubsystem(const CollectorContext& context, ProcFiles& proc,
                                     WorkloadIds& ids)
    : context_(context), proc_(proc), ids_(ids) {
  if (!context.settings.collects("blocking")) return;
  auto program = load_on_real_cgroups<BlockingProgram>(context, ids);
  if (program) {
    program_ = std::move(*program);
    add_finding({Finding::ok, "blocking", "BPF times sleeps, reclaim and disk requests"});
    return;
  }
  Error error = program.error();
  add_blind_spot("Can't see who causes waits for disks and memory here", error);
  error.message.insert(0, "no series of blocking: ");
  const bool is_real = context.files.mounts().are_real();
  add_finding(to_finding(is_real ? Finding::warning : Finding::note, "blocking", error));
}

std::vector<NamedCollector> BlockingSubsystem::make_collectors() {
  std::vector<NamedCollector> collectors;
  if (program_)
    collectors.push_back({"blocking", make_blocking_collector(context_, proc_, ids_, *program_)});
  return collectors;
}

}  // namespace cgmeter
