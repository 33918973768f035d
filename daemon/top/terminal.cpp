#include "daemon/top/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "base/result.h"
#include "daemon/top/layout.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace cgmeter {
namespace {

enum ColorPair : short { kWarningPair = 1, kAlarmPair };

attr_t attributes_of(Terminal::Style style, bool has_colors) {
  const auto colored = [&](ColorPair pair) {
    return has_colors ? static_cast<attr_t>(::COLOR_PAIR(pair)) : A_NORMAL;
  };
  switch (style) {
    case Terminal::Style::heading:
      return A_BOLD;
    case Terminal::Style::selected:
      return A_REVERSE;
    case Terminal::Style::warning:
      return colored(kWarningPair);
    case Terminal::Style::alarm:
      return colored(kAlarmPair) | A_BOLD;
    case Terminal::Style::quiet:
      return A_DIM;
    default:
      return A_NORMAL;
  }
}

}  // namespace

Terminal::Terminal() : screen_(::newterm(nullptr, stdout, stdin)) {
  if (screen_ == nullptr || ::tigetstr("cup") == nullptr) {
    if (screen_ != nullptr) ::endwin();
    throw Failure({0, "the terminal that TERM names is unknown, or can't move its cursor",
                   "set TERM=xterm, or use -b"});
  }
  constexpr int kEscapeMilliseconds = 50;  // to tell Esc from the start of an arrow's sequence
  ::cbreak();
  ::noecho();
  ::nodelay(stdscr, true);
  ::keypad(stdscr, true);
  ::set_escdelay(kEscapeMilliseconds);
  ::curs_set(0);
  const char* no_color = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  has_colors_ = (no_color == nullptr || *no_color == '\0') && ::has_colors() &&
                ::start_color() == OK && ::use_default_colors() == OK;
  if (has_colors_) {
    ::init_pair(kWarningPair, COLOR_YELLOW, -1);
    ::init_pair(kAlarmPair, COLOR_RED, -1);
  }
  resize();
}

Terminal::~Terminal() {
  ::endwin();
  ::delscreen(static_cast<SCREEN*>(screen_));
}

void Terminal::resize() {
  if (winsize size{};
      ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
    ::resize_term(size.ws_row, size.ws_col);
  rows_ = static_cast<size_t>(::getmaxy(stdscr));
  columns_ = static_cast<size_t>(::getmaxx(stdscr));
  ::clearok(stdscr, true);
}

// After endwin(), the next wrefresh() puts the terminal back into curses mode.
void Terminal::suspend() {
  ::endwin();
  static_cast<void>(std::raise(SIGSTOP));
  resize();
}

std::optional<int> Terminal::next_key() {
  static const std::map<int, Key> kKeys{
      {KEY_UP, up},       {KEY_DOWN, down}, {KEY_PPAGE, page_up},   {KEY_NPAGE, page_down},
      {KEY_HOME, home},   {KEY_END, end},   {KEY_LEFT, left},       {KEY_RIGHT, right},
      {KEY_ENTER, enter}, {'\n', enter},    {KEY_BACKSPACE, erase}, {'\b', erase},
      {'\x7f', erase},    {'\x1b', escape}};
  const int key = ::wgetch(stdscr);
  if (key == ERR) return std::nullopt;
  const auto known = kKeys.find(key);
  if (known != kKeys.end()) return known->second;
  return key < up ? key : 0;
}

void Terminal::show(const std::vector<Line>& lines) {
  ::werase(stdscr);
  for (size_t row = 0; row < std::min(lines.size(), rows_); ++row) {
    ::wmove(stdscr, static_cast<int>(row), 0);
    for (const auto& [text, style] : lines[row]) {
      if (std::cmp_not_equal(::getcury(stdscr), row)) break;  // the line is full
      ::wattr_set(stdscr, A_NORMAL, 0, nullptr);
      ::wattr_on(stdscr, attributes_of(style, has_colors_), nullptr);
      ::waddstr(stdscr,
                clip_cells(text, columns_ - static_cast<size_t>(::getcurx(stdscr))).c_str());
    }
  }
  ::wrefresh(stdscr);
}

}  // namespace cgmeter
