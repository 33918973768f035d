#pragma once

#include <chrono>
#include <string>
#include <string_view>

/// Times of day and dates, as people type them. The zone is the process's own.
namespace cgmeter {

using WallTime = std::chrono::system_clock::time_point;

/// "03:12" or "3am" (the latest that has passed), "yesterday 14:00", "monday 9:30 UTC", "2h ago",
/// "now-2h", "2026-12-30 14:00", RFC 3339, or Unix time in seconds or milliseconds. Throws
/// BadInput, also for a time after `now`, and for one that a change of the clocks skipped or
/// repeated.
WallTime parse_past_time(std::string_view text, WallTime now);

/// A length before `end`, such as "12h", "2d" or "90 minutes", or else as parse_past_time().
WallTime parse_start(std::string_view text, WallTime end);

/// As strftime(), in the process's zone.
std::string format_local_time(WallTime time, const char* format);
/// "2026-12-30T14:00:00+01:00"
std::string format_rfc3339(WallTime time);

}  // namespace cgmeter
