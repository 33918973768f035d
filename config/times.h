#pragma once

#include <chrono>
#include <string>
#include <string_view>

/// Times of day and dates, as people type them. The default time zone is the process's local zone.
namespace cgmeter {

using WallTime = std::chrono::system_clock::time_point;

/// Parses "03:12" or "3am" (the most recent such time), "yesterday 14:00", "monday 9:30 UTC",
/// "2h ago", "now-2h", "2026-12-30 14:00", RFC 3339, or Unix time in seconds or milliseconds.
/// Throws BadInput for any other text, for a time more than a minute after `now`, and for a local
/// time that a change of the UTC offset skipped or repeated. The result is never after `now`.
WallTime parse_past_time(std::string_view text, WallTime now);

/// Parses the start of a period. A duration, such as "12h", "2d" or "90 minutes", means that long
/// before `end`. Any other text is parsed by parse_past_time().
WallTime parse_start(std::string_view text, WallTime end);

/// As strftime(), in the process's zone.
std::string format_local_time(WallTime time, const char* format);
/// "2026-12-30T14:00:00+01:00"
std::string format_rfc3339(WallTime time);

}  // namespace cgmeter
