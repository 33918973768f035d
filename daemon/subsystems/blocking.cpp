#include "daemon/subsystems/blocking.h"

namespace cgmeter {

BlockingSubsystem::BlockingSubsystem(const CollectorContext& context, ProcFiles& proc,
                                     WorkloadIds& ids)
    : context_(context), proc_(proc), ids_(ids) {
  if (!context.settings.collects("blocking")) return;
  const bool is_real = context.files.mounts().are_real();
  auto program = is_real ? BlockingProgram::load(context, ids)
                         : Error{0, context.settings.paths.cgroupfs + " is no cgroup filesystem"};
  if (program) {
    program_ = std::move(*program);
    add_finding({Finding::ok, "blocking", "BPF times sleeps, reclaim and disk requests"});
    return;
  }
  Error error = *(why_not_loaded_ = program.error());
  error.message.insert(0, "no series of blocking: ");
  add_finding(to_finding(is_real ? Finding::warning : Finding::note, "blocking", error));
}

std::vector<NamedCollector> BlockingSubsystem::make_collectors() {
  std::vector<NamedCollector> collectors;
  if (program_)
    collectors.push_back({"blocking", make_blocking_collector(context_, proc_, ids_, *program_)});
  return collectors;
}

void BlockingSubsystem::describe(Reading& reading) {
  if (!why_not_loaded_) return;
  Error& blind_spot = reading.edit_host().blind_spots.emplace_back(*why_not_loaded_);
  blind_spot.message.insert(0, "Can't see who causes waits for disks and memory here: ");
}

}  // namespace cgmeter
