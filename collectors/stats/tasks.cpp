#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kTasksState{"container_tasks_state", Family::gauge, Family::count,
                             "Threads in the cgroup, or anywhere in the container, in each state."};

struct TaskState {
  std::string_view letters;  ///< in /proc/PID/stat
  LabelSet labels;
};
const auto kTaskStates = std::to_array<TaskState>({
    {"SIP", {{"state", "sleeping"}}},
    {"R", {{"state", "running"}}},
    {"Tt", {{"state", "stopped"}}},
    {"D", {{"state", "uninterruptible"}}},
});

/// Netlink's CGROUPSTATS would take one call for a v1 cgroup, but since Linux 6.1 it misses every
/// task in a freezable sleep, such as nanosleep or a futex.
void collect_tasks(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const ProcessTable::Pids* threads = context.processes.threads(scrape, samples.cgroup);
    if (threads == nullptr) continue;
    std::array<uint64_t, kTaskStates.size()> counts{};
    bool seen = threads->empty();
    for (const int tid : *threads) {
      context.keep_up();
      const auto letter =
          context.proc.parsed_short(context.proc.of_thread(tid, "stat"), parse_task_state);
      if (!letter) continue;
      seen = true;
      for (size_t i = 0; i < counts.size(); ++i) {
        if (kTaskStates.at(i).letters.find(*letter) != std::string_view::npos) ++counts.at(i);
      }
    }
    for (size_t i = 0; seen && i < counts.size(); ++i) {
      samples.add(kTasksState, counts.at(i), kTaskStates.at(i).labels);
    }
  }
}

}  // namespace

const CollectorFactory make_tasks_collector = stateless<collect_tasks>;

}  // namespace cgmeter
