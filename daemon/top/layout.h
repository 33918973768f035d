// The text of `cgmeter top`. Widths are in a terminal's cells, by the locale's LC_CTYPE.
#pragma once

#include <span>

#include "daemon/top/rows.h"

namespace cgmeter {

/// Exactly `width` cells: padded on the right, or cut in the middle, where replicas' names agree. A
/// character that the locale can't show becomes "?".
std::string fit_cells(std::string_view text, size_t width);
/// The characters that fit in `width` cells.
std::string clip_cells(std::string_view text, size_t width);

/// The columns of the table, for some rows.
class TopLayout {
 public:
  /// Without `columns`, no name is cut.
  TopLayout(std::span<const TopRow> rows, std::optional<size_t> columns);

  /// `choice` marks the column that is sorted by.
  std::string heading(const std::optional<TopChoice>& choice = {}) const;
  /// The line up to its last column, which is cause().
  std::string figures(const TopRow& row) const;
  std::string cause(const TopRow& row) const;

 private:
  bool has_ipc_ = false;
  size_t name_width_ = 0;
  size_t cause_width_ = 0;
};

/// "web-1: 12 workloads, 2 held back"
std::string summary_of(const VerdictJson& live, std::span<const TopRow> rows);

/// The row's verdicts, in the words of `cgmeter why`.
std::vector<std::string> verdict_lines(const TopRow& row, size_t columns);

/// The processes that used the most CPU time between two answers of processes_json().
std::vector<std::string> process_lines(const VerdictJson& earlier, const VerdictJson& later);

}  // namespace cgmeter
