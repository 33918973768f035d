#pragma once

#include <csignal>

#include "daemon/top/rows.h"
#include "daemon/top/source.h"

namespace cgmeter {

/// show_top() needs these blocked in every thread that was started before it.
inline constexpr std::initializer_list<int> kTerminalSignals{SIGINT,  SIGTERM, SIGHUP,
                                                             SIGQUIT, SIGTSTP, SIGWINCH};

struct TopRun {
  TopChoice choice;
  std::chrono::nanoseconds delay = std::chrono::seconds(2);
  std::optional<size_t> iterations;  ///< how many tables to show
  std::string notice;
};

/// Prints plain tables. Runs `source_loop` between them. Throws Failure.
void print_top(const TopRun& run, const TopSource& source, EventLoop& source_loop);

/// Takes the terminal until the user quits, and runs `source_loop` on another thread, so that a
/// slow source doesn't hold up the keys. Ends the process. Throws Failure if the first poll fails.
[[noreturn]] void show_top(const TopRun& run, const TopSource& source, EventLoop& source_loop);

}  // namespace cgmeter
