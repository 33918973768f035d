#include <fcntl.h>
#include <unistd.h>

#include <unordered_map>

#include "collectors/stats/context.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

class SchedstatCollector final : public Collector {
 public:
  explicit SchedstatCollector(StatsContext& context)
      : context_(context), processes_(context.processes), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    ++round_;
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      const ProcessTable::Pids* tids = processes_.threads(scrape, cgroup);
      if (tids == nullptr) continue;
      Schedstat& total = totals_[&cgroup];
      bool seen = tids->empty();
      for (const int tid : *tids) {
        context_.run_urgent_work();
        const auto now = proc_.parsed_short(proc_.of_process(tid, "schedstat"), parse_schedstat);
        if (!now) continue;
        seen = true;
        add_progress(threads_[tid], *now, total);
      }
      if (!seen) continue;
      samples.add(kSchedRun, total.run_ns);
      samples.add(kSchedWait, total.wait_ns);
      samples.add(kSchedPeriods, total.periods);
    }
    // Forget only the threads that have exited. Otherwise a thread that this round skipped, because
    // of a fault or a filter, would later have its whole lifetime counted again.
    std::erase_if(threads_, [&](const auto& entry) {
      return entry.second.round != round_ &&
             ::faccessat(proc_.root(), proc_.of_process(entry.first, ""), F_OK, 0) != 0 &&
             errno == ENOENT;
    });
  }

 private:
  struct Thread {
    uint64_t round = 0;
    Schedstat before;  // as of the previous round
    Schedstat latest;
  };

  /// Adds only the increase, so that totals keep the time of threads that exit or move away.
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

  const CollectorContext& context_;
  ProcessTable& processes_;
  ProcFiles& proc_;
  uint64_t round_ = 0;
  std::unordered_map<int, Thread> threads_;
  PerCgroup<Schedstat> totals_{context_.observers, Until::forgotten};
};

}  // namespace

const CollectorFactory make_schedstat_collector = stateful<SchedstatCollector>;

}  // namespace cgmeter
