#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/cpu_time.h"
#include "collectors/stats/context.h"
#include "collectors/tree/inventory.h"
#include "config/load.h"
#include "tests/support/catch.h"

namespace cgmeter::test {

/// Both ways to a cgroup's figures, side by side.
class BothWays {
 public:
  /// `kept_files` may stay open, as in the daemon.
  explicit BothWays(size_t kept_files = 0) : pool_(kept_files) { inventory_.start(); }

  const FigureReader& reader() const { return reader_; }

  Figures from_files(figure_set set, const std::string& id) {
    Reading reading;
    const Scrape scrape{++scrapes_, reading, {stats_, {}}};
    return files_.read(set, find(id), &scrape);
  }

  Figures by_bpf(figure_set set, Controller controller, const std::string& id) {
    reader_.forget_memory_stats();
    const size_t hierarchy = stats_.files.mounts().index_of(controller).value();
    const auto figures = reader_.read(set, controller, find(id).directories.at(hierarchy).inode);
    REQUIRE(figures);
    return figures.value_or(Figures());
  }

  /// Checks each figure that the files have, and returns them.
  Figures bracket(figure_set set, Controller controller, const std::string& id) {
    const Figures before = from_files(set, id);
    const Figures found = by_bpf(set, controller, id);
    const Figures after = from_files(set, id);
    for (size_t figure = 0; figure < found.size(); ++figure) {
      if (!after.at(figure)) continue;
      CAPTURE(set, id, figure);
      CHECK(found.at(figure).value_or(UINT64_MAX) >=
            std::min(before.at(figure), after.at(figure)).value());
      CHECK(found.at(figure).value_or(UINT64_MAX) <=
            std::max(before.at(figure), after.at(figure)).value());
    }
    return after;
  }

  /// The CPU time that it takes to read the set of each of these cgroups, by files and by BPF.
  std::pair<std::chrono::nanoseconds, std::chrono::nanoseconds> costs(
      figure_set set, Controller controller, const std::vector<std::string>& ids) {
    std::vector<const Cgroup*> cgroups;
    cgroups.reserve(ids.size());
    for (const std::string& id : ids) cgroups.push_back(&find(id));
    const size_t hierarchy = stats_.files.mounts().index_of(controller).value();
    Reading reading;
    const Scrape scrape{++scrapes_, reading, {stats_, {}}};
    reader_.forget_memory_stats();
    const auto began = cpu_time();
    for (const Cgroup* cgroup : cgroups) files_.read(set, *cgroup, &scrape);
    const auto between = cpu_time();
    for (const Cgroup* cgroup : cgroups)
      reader_.read(set, controller, cgroup->directories.at(hierarchy).inode);
    return {between - began, cpu_time() - between};
  }

  Controller tasks_controller(const std::string& id) {
    return stats_.processes.controller_of(find(id)).value();
  }

 private:
  const Cgroup& find(const std::string& id) {
    stats_.tree.catch_up();
    const Cgroup* cgroup = stats_.tree.find(id);
    if (cgroup == nullptr) throw std::runtime_error("no cgroup " + id);
    return *cgroup;
  }

  Settings settings_ = load_settings({});
  EventLoop loop_;
  DescriptorPool pool_;
  Faults faults_;
  Inventory inventory_{settings_, loop_, pool_, faults_};
  StatsContext stats_{inventory_.context()};
  FigureFiles files_{stats_, stats_.proc, stats_.processes};
  FigureReader reader_ = FigureReader::load(stats_.files.mounts()).or_throw();
  uint64_t scrapes_ = 0;
};

}  // namespace cgmeter::test
