#pragma once

#include <set>

#include "daemon/top/layout.h"
#include "daemon/top/terminal.h"

namespace cgmeter {

/// What one poll of a TopSource gave.
struct TopAnswer {
  VerdictJson live;  ///< null if the poll failed
  std::set<std::string> ids;
  VerdictJson processes;  ///< of the workloads in `ids`; null if `ids` is empty or the poll failed
  std::string failure;
};

/// What `cgmeter top` shows, and how the keys change that.
class TopScreen {
 public:
  /// `notice` is shown until a key is pressed.
  TopScreen(TopChoice choice, std::string notice)
      : choice_(std::move(choice)), notice_(std::move(notice)) {}

  void update(TopAnswer answer);
  /// Returns false to quit.
  bool press(int key);
  std::vector<Terminal::Line> lines(size_t rows, size_t columns);
  /// The cgroup paths of the workloads in the detail view, or none while the table is shown. The
  /// next poll should fetch their processes.
  std::set<std::string> open_ids() const;

 private:
  void type_into_filter(int key);
  void press_in_table(int key);
  bool move(int key, size_t& position, size_t last) const;
  const TopRow* selected_row() const;
  std::vector<Terminal::Line> table_lines(size_t columns);
  std::vector<Terminal::Line> detail_lines(size_t columns);
  Terminal::Piece footer() const;

  TopChoice choice_;
  std::string notice_;
  std::string failure_;
  VerdictJson live_;
  std::vector<TopRow> rows_;  // point into live_
  std::string selected_id_;   // if empty, the top row is selected
  bool is_open_ = false;
  bool is_typing_ = false;
  size_t page_rows_ = 1;
  size_t first_row_ = 0;
  size_t first_detail_line_ = 0;
  VerdictJson earlier_processes_;
  std::vector<std::string> process_lines_;
};

}  // namespace cgmeter
