#include "daemon/subsystems/subsystem.h"

#include "daemon/subsystems/perf.h"
#include "daemon/subsystems/scheduler.h"
#include "daemon/subsystems/statistics.h"

namespace cgmeter {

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
  Fetcher& figures = statistics->figures();
  all.push_back(std::move(statistics));
  all.push_back(std::make_unique<SchedulerSubsystem>(inventory, figures));
  return all;
}

}  // namespace cgmeter
