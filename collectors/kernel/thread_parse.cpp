#include "collectors/kernel/thread_parse.h"

#include <climits>

#include "base/text.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {

// The name may contain spaces and parentheses.
std::optional<ThreadStat> parse_thread_stat(std::string_view text) {
  constexpr int kFieldsBeforeUtime = 11;  // after the name
  constexpr int kFieldsBeforeNice = 3;
  constexpr int kFieldsBeforeProcessor = 19;
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  const auto state = parse_task_state(text);
  if (!state || open > close) return std::nullopt;
  std::string_view rest = text.substr(close + 1);
  for (int i = 0; i < kFieldsBeforeUtime; ++i) take_word(rest);
  const auto user = parse_unsigned(take_word(rest));
  const auto system = parse_unsigned(take_word(rest));
  for (int i = 0; i < kFieldsBeforeNice; ++i) take_word(rest);
  const uint64_t nice = parse_unsigned(take_word(rest)).value_or(0);
  for (int i = 0; i < kFieldsBeforeProcessor; ++i) take_word(rest);
  if (!user || !system) return std::nullopt;
  return ThreadStat{std::string(text.substr(open + 1, close - open - 1)), *state, *user + *system,
                    nice, parse_unsigned(take_word(rest))};
}

std::optional<SystemCall> parse_system_call(std::string_view text) {
  const std::string_view first = take_word(text);
  if (first == "running" || first.starts_with('-')) return SystemCall{};
  const auto number = parse_unsigned(first);
  const auto first_argument = parse_unsigned_any_base(take_word(text));
  const auto second_argument = parse_unsigned_any_base(take_word(text));
  if (!number || !first_argument || !second_argument) return std::nullopt;
  return SystemCall{number, *first_argument, *second_argument};
}

// A lock's line is "1: FLOCK ADVISORY WRITE 123 08:01:4567 0 EOF". Its waiters follow it, each with
// "->" after the number.
std::optional<std::vector<LockWait>> parse_lock_waits(std::string_view text) {
  std::vector<LockWait> waits;
  int holder = 0;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (!take_word(line).ends_with(':')) return std::nullopt;
    const bool is_waiter = take_word(line) == "->";
    for (int i = 0; i < (is_waiter ? 3 : 2); ++i) take_word(line);
    const uint64_t number = parse_unsigned(take_word(line)).value_or(0);
    const int pid = number <= INT_MAX ? static_cast<int>(number) : 0;
    if (is_waiter) {
      waits.push_back({pid, holder});
    } else {
      holder = pid;
    }
  }
  return waits;
}

}  // namespace cgmeter
