#pragma once

#include <map>

#include "collectors/perf/plan/plan.h"
#include "daemon/stat/meter.h"
#include "daemon/stat/report.h"

namespace cgmeter {

/// Turns a cgroup's usage into rows, in perf's order.
class RowMaker {
 public:
  RowMaker(const PerfPlan& plan, const std::vector<EventSeries>& series,
           const std::vector<Cpu>& cpus, Aggregation aggregation);

  const std::vector<StatPlace>& places() const { return places_; }

  /// The --metric-only column of every StatMetric that a block can have, in order.
  std::vector<std::string> metric_columns() const;

  /// Leaves the label, id and remark empty. `seconds` is wall time. Only the root has uncore
  /// events.
  StatBlock block(const Usage& usage, double seconds, bool is_root) const;

 private:
  /// One event in one place.
  struct Cell {
    std::vector<size_t> series;
    PmuKind kind = PmuKind::software;
  };
  struct RowContext {
    const Usage& usage;
    double seconds;
    bool is_root;
    size_t place;
  };

  /// Null if the event can't be counted there.
  const Cell* find_cell(const std::string& event, const RowContext& context) const;
  std::optional<Count> count(const std::string& event, const RowContext& context) const;
  void add_event(const std::string& event, const RowContext& context,
                 std::vector<StatRow>& rows) const;
  void add_formulas(const RowContext& context, std::vector<StatRow>& rows) const;

  Aggregation aggregation_;
  std::vector<std::string> events_;
  std::vector<GroupMetric> formulas_;
  std::vector<StatPlace> places_;
  std::vector<std::map<std::string, Cell>> cells_;  // by place, then event
};

}  // namespace cgmeter
