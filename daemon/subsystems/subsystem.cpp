#include "daemon/subsystems/subsystem.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/subsystems/blocking.h"
#include "daemon/subsystems/perf.h"
#include "daemon/subsystems/scheduler.h"
#include "daemon/subsystems/statistics.h"

namespace cgmeter {

void Subsystem::add_blind_spot(std::string_view unseen, Error cause) {
  cause.message = fmt::format("{}: {}", unseen, cause.message);
  blind_spots_.push_back(std::move(cause));
}

void Subsystem::describe(Reading& reading) {
  std::ranges::copy(blind_spots_, std::back_inserter(reading.edit_host().blind_spots));
}

void Subsystem::diagnose(std::vector<Finding>& findings) const {
  findings.insert(findings.end(), findings_.begin(), findings_.end());
}

std::vector<std::unique_ptr<Subsystem>> make_subsystems(Inventory& inventory, Settings& settings,
                                                        Instruments& instruments,
                                                        PerfKernel* kernel) {
  std::vector<std::unique_ptr<Subsystem>> all;
  all.push_back(
      std::make_unique<PerfSubsystem>(inventory.context(), settings.perf, instruments, kernel));
  auto statistics = std::make_unique<StatisticsSubsystem>(inventory);
  StatsContext& shared = statistics->context();
  all.push_back(std::move(statistics));
  auto scheduler = std::make_unique<SchedulerSubsystem>(inventory, shared.figures);
  WorkloadIds& ids = scheduler->workload_ids();
  all.push_back(std::move(scheduler));
  all.push_back(std::make_unique<BlockingSubsystem>(inventory.context(), shared.proc, ids));
  return all;
}

}  // namespace cgmeter
