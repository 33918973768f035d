#include <fcntl.h>
#include <unistd.h>

#include <unordered_map>

#include "collectors/stats/factories.h"
#include "collectors/tree/process_table.h"

namespace cgmeter {
namespace {

constexpr Family kSchedRun{"container_cpu_schedstat_run_seconds_total", Family::counter,
                           Family::nanoseconds, "Time that the cgroup's threads ran."};
constexpr Family kSchedWait{"container_cpu_schedstat_runqueue_seconds_total", Family::counter,
                            Family::nanoseconds,
                            "Time that the cgroup's threads waited for a CPU."};
constexpr Family kSchedPeriods{"container_cpu_schedstat_run_periods_total", Family::counter,
                               Family::count,
                               "Times that one of the cgroup's threads was given a CPU."};

class SchedstatCollector final : public Collector {
 public:
  explicit SchedstatCollector(std::shared_ptr<ProcessTable> table) : table_(std::move(table)) {}

  void removed(Cgroup& cgroup) override { totals_.erase(&cgroup); }

  void collect(const Scrape& scrape, Reading& reading) override {
    ProcFiles& proc = table_->proc();
    ++round_;
    for (const Cgroup* cgroup : scrape.cgroups) {
      const ProcessTable::Pids* tids = table_->threads(scrape, *cgroup);
      if (tids == nullptr) continue;
      Schedstat& total = totals_[cgroup];
      bool seen = tids->empty();
      for (const int tid : *tids) {
        const auto now = proc.parsed_short(proc.of_process(tid, "schedstat"), parse_schedstat);
        if (!now) continue;
        seen = true;
        add_progress(threads_[tid], *now, total);
      }
      if (!seen) continue;
      reading.add(kSchedRun, cgroup->subject, total.run_ns);
      reading.add(kSchedWait, cgroup->subject, total.wait_ns);
      reading.add(kSchedPeriods, cgroup->subject, total.periods);
    }
    // One that was missed, for a fault or a filter, must not be counted from its birth again.
    std::erase_if(threads_, [&](const auto& entry) {
      return entry.second.round != round_ &&
             ::faccessat(proc.root(), proc.of_process(entry.first, ""), F_OK, 0) != 0 &&
             errno == ENOENT;
    });
  }

 private:
  struct Thread {
    uint64_t round = 0;
    Schedstat before;  // as of the previous round
    Schedstat latest;
  };

  /// Totals take only what is new, so they keep the time of threads that exit or move away.
  void add_progress(Thread& thread, const Schedstat& now, Schedstat& total) const {
    // On v1 a thread can be in two cgroups, through different hierarchies.
    if (std::exchange(thread.round, round_) != round_) {
      const Schedstat& last = thread.latest;
      const bool reused =
          now.run_ns < last.run_ns || now.wait_ns < last.wait_ns || now.periods < last.periods;
      thread.before = reused ? Schedstat{} : last;
      thread.latest = now;
    }
    total.run_ns += thread.latest.run_ns - thread.before.run_ns;
    total.wait_ns += thread.latest.wait_ns - thread.before.wait_ns;
    total.periods += thread.latest.periods - thread.before.periods;
  }

  std::shared_ptr<ProcessTable> table_;
  uint64_t round_ = 0;
  std::unordered_map<int, Thread> threads_;
  std::unordered_map<const Cgroup*, Schedstat> totals_;
};

}  // namespace

std::unique_ptr<Collector> make_schedstat_collector(const CollectorContext& /*context*/,
                                                    std::shared_ptr<ProcessTable> table) {
  return std::make_unique<SchedstatCollector>(std::move(table));
}

}  // namespace cgmeter
