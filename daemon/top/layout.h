// Formats the text of `cgmeter top`. Widths are in terminal cells, as wcwidth() counts them under
// the locale's LC_CTYPE.
#pragma once

#include <span>

#include "daemon/top/rows.h"

namespace cgmeter {

/// Fits `text` to exactly `width` cells. Short text is padded on the right. Long text is cut in the
/// middle, because the names of replicas differ at the end. A character that the locale can't
/// display becomes "?".
std::string fit_cells(std::string_view text, size_t width);
/// The longest prefix of `text` that fits in `width` cells.
std::string clip_cells(std::string_view text, size_t width);

/// The table's column widths, computed for a given set of rows.
class TopLayout {
 public:
  /// `columns` is the terminal's width. If it is unset, no name is truncated.
  TopLayout(std::span<const TopRow> rows, std::optional<size_t> columns);

  /// With `choice`, the heading marks the sort column and the direction.
  std::string heading(const std::optional<TopChoice>& choice = {}) const;
  /// The row's line without the last column, which cause() returns.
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
