#include "daemon/top/screen.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

using Style = Terminal::Style;

/// In the order of TopSort.
constexpr std::string_view kSortKeys = "acmdnih";
constexpr size_t kFixedLines = 3;  // the summary, the heading and the footer

Terminal::Line line_of_row(const TopLayout& layout, const TopRow& row, bool is_selected,
                           size_t columns) {
  constexpr double kAlarmingRank = 0.25;
  if (is_selected)
    return {{layout.figures(row) + layout.cause(row) + std::string(columns, ' '), Style::selected}};
  const Style tone = row.rank >= kAlarmingRank ? Style::alarm : Style::warning;
  return {{layout.figures(row), row.gone ? Style::quiet : Style::plain},
          {layout.cause(row), row.rank > 0 ? tone : Style::plain}};
}

}  // namespace

void TopScreen::update(TopAnswer answer) {
  failure_ = answer.live.is_null() ? printable(answer.failure) : "";
  if (answer.live.is_null()) return;
  live_ = std::move(answer.live);
  rows_ = top_rows(live_, choice_);
  if (answer.ids.empty() || answer.ids != open_ids()) return;
  if (answer.processes.is_null()) {
    process_lines_ = {"  Can't see them."};
    failure_ = printable(answer.failure);
  } else if (!earlier_processes_.is_null()) {
    process_lines_ = process_lines(earlier_processes_, answer.processes);
  }
  earlier_processes_ = std::move(answer.processes);
}

bool TopScreen::press(int key) {
  notice_.clear();
  if (is_typing_) {
    type_into_filter(key);
  } else if (key == 'q') {
    return false;
  } else if (!is_open_) {
    press_in_table(key);
  } else if (!move(key, first_detail_line_, SIZE_MAX / 2)) {
    is_open_ = key != Terminal::escape && key != Terminal::left && key != Terminal::enter;
  }
  if (!live_.is_null()) rows_ = top_rows(live_, choice_);
  return true;
}

void TopScreen::type_into_filter(int key) {
  constexpr size_t kLongestFilter = 200;
  std::string& filter = choice_.filter;
  is_typing_ = key != Terminal::enter && key != Terminal::escape;
  if (key == Terminal::escape) filter.clear();
  if (key == Terminal::erase) {
    while (!filter.empty() && is_utf8_continuation(filter, filter.size() - 1)) filter.pop_back();
    if (!filter.empty()) filter.pop_back();
  }
  if (key >= ' ' && key < Terminal::up && filter.size() < kLongestFilter)
    filter += static_cast<char>(key);
  selected_id_.clear();
}

void TopScreen::press_in_table(int key) {
  const TopRow* row = selected_row();
  if (auto index = row != nullptr ? static_cast<size_t>(row - rows_.data()) : 0;
      row != nullptr && move(key, index, rows_.size() - 1)) {
    selected_id_ = rows_[index].id;
  } else if (row != nullptr && (key == Terminal::enter || key == Terminal::right)) {
    selected_id_ = row->id;
    is_open_ = true;
    first_detail_line_ = 0;
    earlier_processes_ = {};
    process_lines_ = {"  Measuring."};
  } else if (const size_t sort = key < Terminal::up ? kSortKeys.find(static_cast<char>(key))
                                                    : std::string_view::npos;
             sort != std::string_view::npos) {
    choice_.is_reversed = choice_.sort == static_cast<TopSort>(sort) && !choice_.is_reversed;
    choice_.sort = static_cast<TopSort>(sort);
    selected_id_.clear();
  } else if (key == 'p') {
    choice_.folds_pods = !choice_.folds_pods;
  } else if (key == '/') {
    is_typing_ = true;
  } else if (key == Terminal::escape) {
    choice_.filter.clear();
  }
}

/// If `key` is a navigation key, moves `position` within 0 to `last` and returns true.
bool TopScreen::move(int key, size_t& position, size_t last) const {
  const bool goes_back =
      key == Terminal::up || key == 'k' || key == Terminal::page_up || key == Terminal::home;
  if (!goes_back && key != Terminal::down && key != 'j' && key != Terminal::page_down &&
      key != Terminal::end)
    return false;
  size_t steps = key == Terminal::page_up || key == Terminal::page_down ? page_rows_ : 1;
  if (key == Terminal::home || key == Terminal::end) steps = last;
  position = goes_back ? position - std::min(position, steps) : std::min(position + steps, last);
  return true;
}

const TopRow* TopScreen::selected_row() const {
  const auto found = std::ranges::find(rows_, selected_id_, &TopRow::id);
  if (found != rows_.end()) return &*found;
  return rows_.empty() || is_open_ ? nullptr : rows_.data();
}

std::set<std::string> TopScreen::open_ids() const {
  std::set<std::string> ids;
  if (const TopRow* row = selected_row(); is_open_ && row != nullptr) {
    for (const VerdictJson* workload : row->workloads)
      ids.insert(workload->at("id").get<std::string>());
  }
  return ids;
}

std::vector<Terminal::Line> TopScreen::lines(size_t rows, size_t columns) {
  page_rows_ = std::max(rows, kFixedLines + 1) - kFixedLines;
  std::vector<Terminal::Line> lines = is_open_ ? detail_lines(columns) : table_lines(columns);
  std::string summary = live_.is_null() ? "" : summary_of(live_, rows_);
  if (!choice_.filter.empty()) summary += ", filtered by " + printable(choice_.filter);
  lines.insert(lines.begin(), {{summary}});
  lines.resize(page_rows_ + kFixedLines - 1);
  lines.push_back({footer()});
  return lines;
}

std::vector<Terminal::Line> TopScreen::table_lines(size_t columns) {
  const TopLayout layout(rows_, columns);
  std::vector<Terminal::Line> lines{{{layout.heading(choice_), Style::heading}}};
  if (rows_.empty()) return lines;
  const auto selected = static_cast<size_t>(selected_row() - rows_.data());
  first_row_ = std::min(first_row_, rows_.size() - std::min(rows_.size(), page_rows_));
  first_row_ = std::clamp(first_row_, selected - std::min(selected, page_rows_ - 1), selected);
  for (size_t i = first_row_; i < std::min(rows_.size(), first_row_ + page_rows_); ++i)
    lines.push_back(line_of_row(layout, rows_[i], i == selected, columns));
  return lines;
}

std::vector<Terminal::Line> TopScreen::detail_lines(size_t columns) {
  const TopRow* row = selected_row();
  if (row == nullptr) return {{}, {{"It has ended."}}};
  const TopLayout layout({row, 1}, columns);
  std::vector<Terminal::Line> lines{
      line_of_row(layout, *row, false, columns), {}, {{row->name, Style::heading}}};
  for (const std::string& line : verdict_lines(*row, columns)) lines.push_back({{line}});
  lines.insert(lines.end(), {{}, {{"Busiest processes", Style::heading}}});
  for (const std::string& line : process_lines_) lines.push_back({{line}});
  first_detail_line_ =
      std::min(first_detail_line_, lines.size() - std::min(lines.size(), page_rows_));
  lines.erase(lines.begin(), lines.begin() + static_cast<ptrdiff_t>(first_detail_line_));
  lines.insert(lines.begin(), {{layout.heading(), Style::heading}});
  return lines;
}

Terminal::Piece TopScreen::footer() const {
  if (is_typing_) return {"Filter: " + printable(choice_.filter) + "_"};
  if (!failure_.empty()) return {failure_, Style::alarm};
  if (!notice_.empty()) return {notice_, Style::warning};
  return {is_open_
              ? "Esc back  arrows scroll  q quit"
              : "Enter open  / filter  p fold pods  sort: c m d n i, h held back, a name  q quit",
          Style::quiet};
}

}  // namespace cgmeter
