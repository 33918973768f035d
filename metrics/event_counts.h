#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "metrics/count.h"
#include "metrics/formula.h"
#include "metrics/labels.h"

namespace cgmeter {

enum class PmuKind {
  software,  ///< needs no counter, so is never multiplexed; also msr and the like
  core,
  uncore,
};

struct Cpu {
  int number = 0;
  uint64_t socket = 0;
  uint64_t die = 0;   ///< within its socket
  uint64_t core = 0;  ///< within its die
  uint64_t node = 0;
};

/// One perf event, summed over a set of CPUs. Each cgroup exports it as one series.
struct EventSeries {
  std::string event;
  PmuKind kind = PmuKind::software;
  Cpu cpu;  ///< any CPU of the set, which identifies the socket, die, node or core
  LabelSet labels;
};

/// What is being counted. A reload or CPU hotplug makes a new catalog.
struct EventCatalog {
  struct Event {
    std::string name;
    std::optional<PmuKind> kind;  ///< unset if this host can't count the event
  };

  std::vector<Event> events;        ///< every requested event, in the order requested
  std::vector<EventSeries> series;  ///< a series has the same index in every later catalog
  /// First the metrics that apply to all cgroups, then the metrics of perf.extra.
  std::vector<GroupMetric> metrics;
  size_t common_metrics = 0;  ///< how many of `metrics` apply to all cgroups
  std::vector<Cpu> cpus;      ///< online, and chosen by --perf.cpus
  /// Increases when a reload changes the events that apply to all cgroups, or their CPUs or
  /// aggregation.
  uint64_t generation = 0;
  /// The metrics of the named group "ipc", if its events are counted though the group is not
  /// selected, as by default. The page and the verdicts show these metrics, but /metrics doesn't.
  std::vector<GroupMetric> implied_metrics;
};

/// What perf.extra adds for one cgroup. The cgroup keeps the same object until its extra events
/// change, so comparing addresses shows a change.
struct ExtraEvents {
  std::set<std::string> events;
  std::set<std::string> named_groups;

  bool operator==(const ExtraEvents&) const = default;
};

/// Every cgroup's perf totals at one moment, scaled for multiplexing.
struct EventCounts {
  struct Cell {
    Count total;
    double ratio = 0;      ///< running / enabled, in the latest window in which the cgroup ran
    bool counted = false;  ///< if not, `total` is stale and is not exported
  };
  struct Row {
    /// Indexed like EventCatalog::series, but may have fewer elements.
    std::vector<Cell> cells;
    bool in_perf_hierarchy = true;  ///< on v1 a cgroup may exist only for other controllers

    std::shared_ptr<const ExtraEvents> extras;  ///< null without extra events

    Cell cell(size_t series) const { return series < cells.size() ? cells[series] : Cell(); }
  };

  std::chrono::steady_clock::time_point time;
  std::shared_ptr<const EventCatalog> catalog = std::make_shared<EventCatalog>();
  std::unordered_map<uint64_t, Row> rows;  ///< by Identity::instance

  /// An empty row if nothing has been counted for that cgroup yet.
  const Row& row(uint64_t instance) const;
};

/// Indexed like EventCatalog::series. An element is nullopt if its series is not counted.
using SeriesCounts = std::vector<std::optional<Count>>;

/// What an event counted in an interval, summed over some of the event's series.
struct EventSum {
  Count count;
  PmuKind kind;
};

/// The sum over all series of the event. Nothing if none of them is counted.
std::optional<EventSum> sum_event(const SeriesCounts& counts, const EventCatalog& catalog,
                                  std::string_view event);

/// cpu-clock and task-clock, which count nanoseconds. The root cgroup has the idle task, so the
/// clocks include idle time there.
bool is_clock_event(std::string_view event);

/// Evaluates a formula over a cgroup's rates in an interval of `seconds`. Returns nullopt if an
/// event has no sum, is a hardware event that did not run, or is_clock_event() in the root cgroup.
std::optional<double> formula_value(
    const Formula& formula,
    const std::function<std::optional<EventSum>(const std::string&)>& sum_of, double seconds,
    bool is_root);

}  // namespace cgmeter
