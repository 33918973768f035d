#include "collectors/stats/context.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

const auto kTaskStates = std::to_array<std::pair<Number task_figures::*, LabelSet>>({
    {&task_figures::sleeping, {{"state", "sleeping"}}},
    {&task_figures::running, {{"state", "running"}}},
    {&task_figures::stopped, {{"state", "stopped"}}},
    {&task_figures::uninterruptible, {{"state", "uninterruptible"}}},
});

void collect_tasks(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const task_figures counts = context.figures.tasks(samples.cgroup, scrape);
    for (const auto& [field, labels] : kTaskStates) samples.add(kTasksState, counts.*field, labels);
  }
}

}  // namespace

const CollectorFactory make_tasks_collector = stateless<collect_tasks>;

}  // namespace cgmeter
