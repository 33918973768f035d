#include "config/values.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {

bool parse_switch(std::string_view text) {
  const std::string lower = to_lower(text);
  if (lower == "1" || lower == "t" || lower == "true") return true;
  if (lower == "0" || lower == "f" || lower == "false") return false;
  throw BadInput(fmt::format("'{}' is neither true nor false", text));
}

std::chrono::nanoseconds parse_duration(std::string_view text) {
  static const std::map<std::string_view, double> kNanoseconds{
      {"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
  constexpr double kYear = 365 * 24 * 3600e9;
  if (text == "0") return {};
  double total = 0;
  std::string_view rest = text;
  do {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
    rest.remove_prefix(digits.size());
    const auto unit = kNanoseconds.find(rest.substr(0, rest.find_first_of("0123456789.")));
    double number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc{} || end != digits.end() || unit == kNanoseconds.end()) {
      throw BadInput(fmt::format("'{}' is not a duration such as 500ms, 30s or 1m30s", text));
    }
    total += number * unit->second;
    rest.remove_prefix(unit->first.size());
  } while (!rest.empty());
  if (total > kYear) throw BadInput(fmt::format("'{}' is longer than a year", text));
  return std::chrono::nanoseconds(static_cast<int64_t>(total));
}

std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view bare_unit) {
  const bool is_bare =
      !text.empty() && text.find_first_not_of("0123456789.") == std::string_view::npos;
  return parse_duration(fmt::format("{}{}", text, is_bare ? bare_unit : ""));
}

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most) {
  const auto value = parse_unsigned(text);
  if (value && *value >= least && *value <= most) return *value;
  throw BadInput(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
}

size_t parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, to_lower(text), to_lower);
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  throw BadInput(fmt::format("'{}' is not one of {}", text, join(choices, ", ")),
                 did_you_mean(text, choices));
}

std::string checked_pattern(std::string_view pattern) {
  const RE2 compiled(std::string(pattern), RE2::Quiet);
  if (!compiled.ok()) throw BadInput("bad regular expression: " + compiled.error());
  return compiled.pattern();
}

ListenAddress parse_listen_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (colon == std::string_view::npos || (!bracketed && host.find(':') != std::string_view::npos)) {
    throw BadInput(fmt::format("'{}' is not an address such as :8080 or [::1]:8080", text));
  }
  if (bracketed) host = host.substr(1, host.size() - 2);
  const uint64_t port =
      located("the port", [&] { return parse_count(text.substr(colon + 1), 0, 65535); });
  return {std::string(host), static_cast<uint16_t>(port)};
}

std::string join_host_port(std::string_view host, std::string_view port) {
  const bool bare_ipv6 = host.find(':') != std::string_view::npos && !host.starts_with('[');
  return bare_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::string read_user_file(const std::string& path) {
  constexpr size_t kMaxUserFileBytes = size_t{1} << 20;
  std::string text;
  const Fd file = open_at(AT_FDCWD, path.c_str());
  if (file) ::fcntl(file.get(), F_SETFL, 0);  // wait for the writer of a pipe, as in <(command)
  const int error = file ? read_all(file.get(), text, kMaxUserFileBytes) : errno;
  if (error == EFBIG) throw BadInput(path + ": the file is larger than the limit of 1 MiB");
  if (error != 0) throw BadInput(system_error(error, path).message);
  if (text.find('\0') != std::string::npos) {
    throw BadInput(path + ": the file is UTF-16 or binary", "save it as UTF-8");
  }
  return text;
}

}  // namespace cgmeter
