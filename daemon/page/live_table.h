#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// The numbers of a Reading that the page shows, a row for each subject. Series that differ only in
/// their CPU, device or the like are added up.
class LiveTable {
 public:
  /// In the unit of its family; nothing if the reading has no such sample.
  using Cell = std::optional<double>;

  /// The count; a core event's enabled and running seconds; an uncore event's lowest ratio.
  using EventCells = std::array<Cell, 4>;

  explicit LiveTable(const Reading& reading);

  /// The page's names for the cells of statistics().
  static std::vector<std::string_view> statistic_names();

  std::span<const Cell> statistics(size_t subject) const;
  /// One entry for each event in the catalog.
  std::vector<EventCells> events(const Identity& cgroup) const;

 private:
  std::shared_ptr<const EventCounts> counts_;
  std::vector<size_t> event_by_series_;
  std::vector<Cell> statistics_;
};

}  // namespace cgmeter
