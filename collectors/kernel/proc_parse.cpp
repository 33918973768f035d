#include "collectors/kernel/proc_parse.h"

#include <climits>

#include "base/text.h"

namespace cgmeter {
namespace {

bool lists_controller(std::string_view controllers, std::string_view wanted) {
  do {
    const auto [first, rest] = split_once(controllers, ',');
    if (first == wanted) return true;
    controllers = rest;
  } while (!controllers.empty());
  return false;
}

}  // namespace

std::optional<std::string_view> line_after(std::string_view text, std::string_view prefix) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return std::nullopt;
}

std::optional<std::string_view> cpuinfo_field(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const auto [name, value] = split_once(take_line(text), ':');
    if (trim(name) == key) return trim(value);
  }
  return std::nullopt;
}

std::optional<HostMemory> parse_meminfo(std::string_view text) {
  const auto bytes = [&](std::string_view key) {
    std::string_view rest = line_after(text, key).value_or("");
    return multiplied(parse_unsigned(take_word(rest)), 1024);
  };
  const HostMemory memory{bytes("MemTotal:"), bytes("SwapTotal:"), bytes("SwapFree:")};
  if (!memory.total) return std::nullopt;
  return memory;
}

bool parse_pid_list(std::string_view text, std::vector<int>& pids) {
  pids.clear();
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
    const Number pid = parse_unsigned(word);
    if (!pid || *pid > INT_MAX) return false;
    pids.push_back(static_cast<int>(*pid));
  }
  return true;
}

std::optional<std::string_view> parse_process_cgroup(std::string_view text,
                                                     std::string_view controller) {
  while (!text.empty()) {
    const auto [controllers, path] = split_once(split_once(take_line(text), ':').second, ':');
    if (path.starts_with('/') && lists_controller(controllers, controller)) return path;
  }
  return std::nullopt;
}

std::optional<char> parse_task_state(std::string_view text) {
  const size_t name_end = text.rfind(')');  // comm may itself contain ')' and spaces
  if (name_end == std::string_view::npos) return std::nullopt;
  text.remove_prefix(name_end + 1);
  const std::string_view state = take_word(text);
  if (state.size() != 1) return std::nullopt;
  return state.front();
}

std::optional<Schedstat> parse_schedstat(std::string_view text) {
  const Number run = parse_unsigned(take_word(text));
  const Number wait = parse_unsigned(take_word(text));
  const Number periods = parse_unsigned(take_word(text));
  if (!run || !wait || !periods) return std::nullopt;
  return Schedstat{*run, *wait, *periods};
}

Number parse_open_files_limit(std::string_view text) {
  std::string_view rest = line_after(text, "Max open files").value_or("");
  const std::string_view soft = take_word(rest);
  return soft == "unlimited" ? kUnlimited : parse_unsigned(soft);
}

std::string_view parse_os_name(std::string_view text) {
  std::string_view name = trim(line_after(text, "PRETTY_NAME=").value_or(""));
  const bool quoted = name.size() >= 2 && name.front() == name.back() &&
                      (name.front() == '"' || name.front() == '\'');
  return quoted ? name.substr(1, name.size() - 2) : name;
}

}  // namespace cgmeter
