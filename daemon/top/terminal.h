#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cgmeter {

/// The whole screen, through ncurses, for as long as this object exists. There can be only one.
class Terminal {
 public:
  enum class Style { plain, heading, selected, warning, alarm, quiet };
  struct Piece {
    std::string text;
    Style style = Style::plain;
  };
  using Line = std::vector<Piece>;

  /// A key is a byte that was typed, or one of these.
  enum Key { up = 256, down, page_up, page_down, home, end, left, right, enter, erase, escape };

  /// Throws Failure if the terminal is of an unknown type, or can't move its cursor.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  /// Call this after SIGWINCH.
  void resize();
  /// Restores the terminal, stops the process as Ctrl-Z does, and takes the terminal again.
  void suspend();
  /// Returns nullopt if no key is waiting.
  std::optional<int> next_key();
  /// Replaces what the screen shows. What doesn't fit is cut off.
  void show(const std::vector<Line>& lines);

 private:
  void* screen_;  // ncurses's SCREEN, whose header has macros with common names
  bool has_colors_ = false;
  size_t rows_ = 0;
  size_t columns_ = 0;
};

}  // namespace cgmeter
