#include "collectors/stats/context.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

/// In the order of task_figure.
const auto kTaskStates = std::to_array<LabelSet>({
    {{"state", "sleeping"}},
    {{"state", "running"}},
    {{"state", "stopped"}},
    {{"state", "uninterruptible"}},
});

void collect_tasks(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Figures counts = context.figures.fetch(FIGURES_TASKS, samples.cgroup, &scrape);
    for (size_t i = 0; i < kTaskStates.size(); ++i)
      samples.add(kTasksState, counts.at(i), kTaskStates.at(i));
  }
}

}  // namespace

const CollectorFactory make_tasks_collector = stateless<collect_tasks>;

}  // namespace cgmeter
