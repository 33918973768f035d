#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cgmeter {

/// Keeps the terminal in ncurses's full-screen mode for this object's lifetime. Only one instance
/// may exist at a time.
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
  /// Restores the terminal's modes and stops the process, as Ctrl-Z does. Returns after SIGCONT,
  /// and the next show() resumes full-screen mode.
  void suspend();
  /// Returns nullopt if no key is waiting.
  std::optional<int> next_key();
  /// Replaces what the screen shows. What doesn't fit is cut off.
  void show(const std::vector<Line>& lines);

 private:
  // An ncurses SCREEN*. It is void* to keep the ncurses header, which defines macros with common
  // names, out of this header.
  void* screen_;
  bool has_colors_ = false;
  size_t rows_ = 0;
  size_t columns_ = 0;
};

}  // namespace cgmeter
