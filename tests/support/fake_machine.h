#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "collectors/perf/host/kernel.h"
#include "collectors/perf/perf_collector.h"
#include "daemon/monitor.h"
#include "tests/support/metrics.h"
#include "tests/support/temp_dir.h"

namespace cgmeter::test {

/// The perf system calls of a machine that we don't have. An event counts one for each µs.
class FakePerfKernel final : public PerfKernel {
 public:
  struct Event {
    perf_event_attr attr{};
    std::string cgroup;  ///< its directory; empty for a whole CPU
    int cpu = 0;
    Count count;
    std::vector<std::shared_ptr<Event>> siblings;
    bool dead = false;
    int fd = -1;
    ino_t inode = 0;  ///< of `fd`, which tells whether it has been closed

    bool is_open() const;
  };

  /// Returns an errno to refuse an open, or 0. `group_size` includes this event.
  std::function<int(const Event&, size_t group_size)> refuse;
  /// The share of its time for which a hardware event has a counter.
  std::function<double(const Event&)> share = [](const Event&) { return 1.0; };
  std::set<int> unreadable_cpus;
  /// Called before each read.
  std::function<void(const Event&)> on_read;

  /// A task of the cgroup in `directory` runs; with none, only whole-CPU events count.
  void run(const std::string& directory, int cpu, uint64_t nanoseconds);
  /// As the kernel does when a CPU goes offline.
  void kill_events_on(int cpu);
  /// The events that are open, in order.
  std::vector<std::shared_ptr<Event>> open_events() const;
  /// Every event that was ever opened, in order.
  const std::vector<std::shared_ptr<Event>>& history() const { return history_; }

  Fd open(const perf_event_attr& attr, int cgroup_fd, int cpu, int leader_fd) override;
  ssize_t read(int fd, std::span<uint64_t> words) override;
  bool enable(int /*leader_fd*/) override { return true; }

 private:
  std::map<int, std::shared_ptr<Event>> by_fd_;
  std::vector<std::shared_ptr<Event>> history_;
};

/// A Monitor on a fake kernel, with sysfs and cgroup v2 in plain directories.
class FakeMachine {
 public:
  /// CPUs are numbered thread by thread, then core, die and socket. A die is a NUMA node.
  explicit FakeMachine(int sockets = 1, int dies = 1, int cores = 2, int threads = 1);

  /// A PMU with x86's event and umask terms. `cpus_file` is "cpus", "cpumask" or empty.
  void add_pmu(const std::string& name, int type, const std::string& cpus_file = "",
               const std::string& cpus = "") const;
  void set_online(const std::string& cpus) const;
  void make(const std::string& id) const { root.make_directory("sys/fs/cgroup" + id); }
  void remove(const std::string& id) const { root.remove("sys/fs/cgroup" + id); }
  void run(const std::string& id, int cpu, uint64_t milliseconds);

  /// With only the perf collector, on the cgroup backend. Unless the flags set a window, each
  /// scrape's derived gauges cover the time since the one before.
  void start(const std::vector<std::string>& flags);
  void reload(const std::vector<std::string>& flags);
  /// Lets the event loop finish its work.
  void settle();
  /// Settles, then reads. Checks that no perf counter fell.
  Metrics scrape();
  Metrics scrape_at_once();
  Monitor& monitor() { return *monitor_; }
  PerfStatus perf_status() const { return monitor_->find_collector<PerfCollector>()->status(); }

  TempDir root;
  FakePerfKernel kernel;

 private:
  Settings settings_for(const std::vector<std::string>& flags) const;

  EventLoop loop_;
  std::unique_ptr<Monitor> monitor_;
  std::optional<Metrics> previous_;
};

/// The id of a Docker container's cgroup below `parent`. Its ID is 64 times `digit`.
std::string container_id(const std::string& parent, char digit);

}  // namespace cgmeter::test
