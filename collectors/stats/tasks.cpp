#include "collectors/stats/factories.h"
#include "collectors/tree/process_table.h"

namespace cgmeter {
namespace {

constexpr Family kTasksState{"container_tasks_state", Family::gauge, Family::count,
                             "Threads directly in the cgroup, in each state."};

struct TaskState {
  std::string_view letters;  ///< in /proc/PID/stat
  std::string_view labels;
};
constexpr auto kTaskStates = std::to_array<TaskState>({
    {"SIP", R"(state="sleeping")"},
    {"R", R"(state="running")"},
    {"Tt", R"(state="stopped")"},
    {"D", R"(state="uninterruptible")"},
});

/// Netlink's CGROUPSTATS would take one call for a v1 cgroup, but since Linux 6.1 it misses every
/// task in a freezable sleep, such as nanosleep or a futex.
class TasksCollector final : public Collector {
 public:
  explicit TasksCollector(std::shared_ptr<ProcessTable> table) : table_(std::move(table)) {}

  void collect(const Scrape& scrape, Reading& reading) override {
    ProcFiles& proc = table_->proc();
    for (const Cgroup* cgroup : scrape.cgroups) {
      const ProcessTable::Pids* threads = table_->threads(scrape, *cgroup);
      if (threads == nullptr) continue;
      std::array<uint64_t, kTaskStates.size()> counts{};
      bool seen = threads->empty();
      for (const int tid : *threads) {
        const auto letter = proc.parsed_short(proc.of_thread(tid, "stat"), parse_task_state);
        if (!letter) continue;
        seen = true;
        for (size_t i = 0; i < counts.size(); ++i) {
          if (kTaskStates.at(i).letters.find(*letter) != std::string_view::npos) ++counts.at(i);
        }
      }
      for (size_t i = 0; seen && i < counts.size(); ++i) {
        reading.add(kTasksState, cgroup->subject, counts.at(i), kTaskStates.at(i).labels);
      }
    }
  }

 private:
  std::shared_ptr<ProcessTable> table_;
};

}  // namespace

std::unique_ptr<Collector> make_tasks_collector(const CollectorContext& /*context*/,
                                                std::shared_ptr<ProcessTable> table) {
  return std::make_unique<TasksCollector>(std::move(table));
}

}  // namespace cgmeter
