#pragma once

#include <csignal>

#include "daemon/top/rows.h"
#include "daemon/top/source.h"

namespace cgmeter {

/// These signals must be blocked in every thread that starts before show_top() is called.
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

/// Runs the full-screen display until the user quits, and then exits the process. `source_loop`
/// runs on another thread, so that a slow source doesn't delay keyboard input. Throws Failure if
/// the first poll fails.
[[noreturn]] void show_top(const TopRun& run, const TopSource& source, EventLoop& source_loop);

}  // namespace cgmeter
