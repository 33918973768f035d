#pragma once

#include "collectors/blocking/program.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {

/// Every argument must outlive the collector.
std::unique_ptr<Collector> make_blocking_collector(const CollectorContext& context, ProcFiles& proc,
                                                   WorkloadIds& ids, BlockingProgram& program);

}  // namespace cgmeter
