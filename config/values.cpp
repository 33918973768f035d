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

std::optional<FractionalSeconds> duration_in(std::string_view text) {
  static const RE2 kPart(R"(\s*(\d+\.?\d*|\.\d+|an?\b)\s*([a-zµ]+))");
  static const std::map<std::string_view, double> kSeconds{
      {"ns", 1e-9},   {"us", 1e-6},     {"µs", 1e-6},   {"ms", 1e-3},  {"s", 1},
      {"sec", 1},     {"second", 1},    {"m", 60},      {"min", 60},   {"minute", 60},
      {"h", 3600},    {"hr", 3600},     {"hour", 3600}, {"d", 86'400}, {"day", 86'400},
      {"w", 604'800}, {"week", 604'800}};
  re2::StringPiece rest(text.data(), text.size());
  FractionalSeconds total{};
  for (std::string number, unit; RE2::Consume(&rest, kPart, &number, &unit);) {
    if (unit.ends_with('s') && unit.size() > 2 && !kSeconds.contains(unit)) unit.pop_back();
    if (!kSeconds.contains(unit)) return std::nullopt;
    const double count = number.starts_with('a') ? 1 : std::strtod(number.c_str(), nullptr);
    total += FractionalSeconds(count * kSeconds.at(unit));
  }
  return text.empty() || !rest.empty() ? std::nullopt : std::optional(total);
}

std::chrono::nanoseconds parse_duration(std::string_view text) {
  const auto duration = text == "0" ? FractionalSeconds() : duration_in(text);
  if (!duration)
    throw BadInput(fmt::format("'{}' is not a duration such as 500ms, 30s or 1m30s", text));
  if (*duration > std::chrono::days(365))
    throw BadInput(fmt::format("'{}' is longer than a year", text));
  return std::chrono::round<std::chrono::nanoseconds>(*duration);
}

std::chrono::milliseconds parse_timeout(std::string_view text) {
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(parse_duration(text, "s"));
  if (timeout.count() == 0) throw BadInput("it must be above 0");
  return timeout;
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
