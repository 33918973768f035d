#include "config/times.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iomanip>
#include <optional>
#include <sstream>

#include "base/result.h"
#include "base/text.h"
#include "config/values.h"

namespace cgmeter {
namespace {

using std::chrono::system_clock;

constexpr const char* kTimeExamples =
    "write it like 03:12, 'yesterday 14:00', '2h ago', 2026-12-30T14:00:00Z or 1798639200";

/// As duration_in(), but only up to a century, which nanoseconds can hold.
std::optional<std::chrono::nanoseconds> age_in(std::string_view text) {
  const auto duration = duration_in(text);
  if (!duration || *duration > std::chrono::years(100)) return std::nullopt;
  return std::chrono::round<std::chrono::nanoseconds>(*duration);
}

/// A time of day as the user typed it, with the day and the time zone if those were given.
struct TypedTime {
  std::string day;  // empty, "today", "yesterday", a weekday or a date
  int hour = 0;
  int minute = 0;
  double second = 0;
  std::optional<int> zone;  // seconds east of UTC
};

std::optional<TypedTime> split_typed_time(const std::string& text) {
  const std::string day =
      R"((today|yesterday|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\d{4}-\d\d-\d\d))";
  static const RE2 kTyped("(?:" + day + R"((?:t|,?\s+(?:at\s+)?))?)" +
                          R"((\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?\s*([ap]m)?\s*)" +
                          R"((z|utc|gmt)?\s*(?:([-+])(\d\d?):?([0-5]\d)?)?(?:\s*)" + day + ")?");
  TypedTime typed;
  std::string minute, second, half, utc, sign, zone_hours, zone_minutes,
      day_after;  // NOLINT(readability-isolate-declaration)
  if (!RE2::FullMatch(text, kTyped, &typed.day, &typed.hour, &minute, &second, &half, &utc, &sign,
                      &zone_hours, &zone_minutes, &day_after) ||
      (minute.empty() && half.empty()) || (!typed.day.empty() && !day_after.empty()) ||
      typed.hour > (half.empty() ? 23 : 12))
    return std::nullopt;
  const auto number = [](const std::string& digits) {
    return static_cast<int>(parse_unsigned(digits).value_or(0));
  };
  typed.day += day_after;
  if (!half.empty()) typed.hour = typed.hour % 12 + (half == "pm" ? 12 : 0);
  typed.minute = number(minute);
  typed.second = std::strtod(second.c_str(), nullptr);
  if (!utc.empty() || !sign.empty())
    typed.zone = (sign == "-" ? -60 : 60) * (60 * number(zone_hours) + number(zone_minutes));
  return typed;
}

int utc_offset_at(std::time_t time) {
  std::tm parts{};
  ::localtime_r(&time, &parts);
  return static_cast<int>(parts.tm_gmtoff);
}

/// The date that `typed` refers to, or nullopt if its day is invalid. `now` is the current time
/// plus the UTC offset of the zone that `typed` is in.
std::optional<std::chrono::sys_days> day_of(const TypedTime& typed, WallTime now) {
  using std::chrono::days;
  const auto today = std::chrono::floor<days>(now);
  if (typed.day == "today") return today;
  if (typed.day == "yesterday") return today - days(1);
  if (int year = 0, month = 0, day = 0;
      RE2::FullMatch(typed.day, R"((\d+)-(\d+)-(\d+))", &year, &month, &day)) {
    const auto date = std::chrono::year(year) / month / day;
    return date.ok() && year >= 1970 && year < 2200 ? std::optional(std::chrono::sys_days(date))
                                                    : std::nullopt;
  }
  const bool has_passed = today + std::chrono::minutes(60 * typed.hour + typed.minute) <= now;
  const auto latest = has_passed ? today : today - days(1);
  if (typed.day.empty()) return latest;
  constexpr auto kWeekdays = std::to_array<std::string_view>(
      {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"});
  for (unsigned i = 0; i < kWeekdays.size(); ++i) {
    if (kWeekdays.at(i).starts_with(typed.day))
      return latest - (std::chrono::weekday(latest) - std::chrono::weekday(i));
  }
  return std::nullopt;
}

/// Returns the local zone's UTC offset, in seconds, at the local time `shown`. `shown` is that
/// local date and time converted to a time_t as if it were UTC. Throws BadInput if a change of the
/// offset, as for daylight saving time, skipped or repeated that local time.
int utc_offset_of_local_time(std::time_t shown, std::string_view text) {
  constexpr std::time_t kDay = 86'400;
  const int before = utc_offset_at(shown - kDay);
  const int after = utc_offset_at(shown + kDay);
  const bool fits_before = utc_offset_at(shown - before) == before;
  const bool fits_after = utc_offset_at(shown - after) == after;
  if (!fits_before && !fits_after)
    throw BadInput(fmt::format("the clocks skipped '{}' when they were changed", text));
  if (fits_before && fits_after && before != after) {
    const auto offset = [&](int zone) {
      return format_local_time(system_clock::from_time_t(shown - zone), "%z");
    };
    throw BadInput(fmt::format("'{}' came twice, as the clocks were changed", text),
                   fmt::format("add {} for the first time or {} for the second", offset(before),
                               offset(after)));
  }
  return fits_before ? before : after;
}

std::optional<WallTime> time_in_words(const std::string& text, WallTime now) {
  if (text == "now") return now;
  if (std::string length; RE2::FullMatch(text, R"((.*?)\s*ago)", &length) ||
                          RE2::FullMatch(text, R"((?:now\s*)?-(.*))", &length)) {
    const auto ago = age_in(length);
    return ago ? std::optional(now - *ago) : std::nullopt;
  }
  const auto since_1970 = [](double seconds) {
    return WallTime(
        std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds)));
  };
  if (double count = 0; RE2::FullMatch(text, R"(@?([1-4]\d{9}(?:\.\d+)?))", &count))
    return since_1970(count);
  if (double count = 0; RE2::FullMatch(text, R"(([1-4]\d{12}))", &count))
    return since_1970(count / 1000);

  const std::optional<TypedTime> typed = split_typed_time(text);
  if (!typed) return std::nullopt;
  const std::chrono::seconds zone_now(
      typed->zone.value_or(utc_offset_at(system_clock::to_time_t(now))));
  const auto day = day_of(*typed, now + zone_now);
  if (!day) return std::nullopt;
  const std::time_t shown =
      system_clock::to_time_t(*day + std::chrono::minutes(60 * typed->hour + typed->minute));
  const int zone = typed->zone ? *typed->zone : utc_offset_of_local_time(shown, text);
  return since_1970(static_cast<double>(shown - zone) + typed->second);
}

}  // namespace

WallTime parse_start(std::string_view text, WallTime end) {
  const auto length = age_in(to_lower(trim(text)));
  return length ? end - *length : parse_past_time(text, system_clock::now());
}

WallTime parse_past_time(std::string_view text, WallTime now) {
  ::tzset();
  const std::optional<WallTime> time = time_in_words(to_lower(trim(text)), now);
  if (!time) throw BadInput(fmt::format("'{}' is not a time", text), kTimeExamples);
  // Accept a time up to a minute in the future: the user may have copied the time from a host whose
  // clock is a little ahead.
  if (*time > now + std::chrono::minutes(1))
    throw BadInput(fmt::format("'{}' is {}, which is in the future", text, format_rfc3339(*time)));
  return std::min(*time, now);
}

std::string format_local_time(WallTime time, const char* format) {
  const std::time_t seconds = system_clock::to_time_t(time);
  std::tm parts{};
  ::localtime_r(&seconds, &parts);
  std::ostringstream text;
  text << std::put_time(&parts, format);
  return text.str();
}

std::string format_rfc3339(WallTime time) {
  std::string text = format_local_time(time, "%FT%T%z");
  return text.insert(text.size() - 2, ":");
}

}  // namespace cgmeter
