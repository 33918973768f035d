#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>
#include <numeric>

#include "base/sorted.h"

namespace cgmeter {
namespace {

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";
constexpr uint64_t kHighestCpu = 65535;

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t begin = text.find_first_not_of(kBlanks);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kBlanks) - begin + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const auto [piece, rest] = split_once(text, separator);
    if (!trim(piece).empty()) pieces.emplace_back(trim(piece));
    text = rest;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::optional<uint64_t> parse_unsigned_any_base(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') return parse_unsigned(text);
  if (text[1] == 'x' || text[1] == 'X') return parse_unsigned(text.substr(2), 16);
  if (text[1] == 'b' || text[1] == 'B') return parse_unsigned(text.substr(2), 2);
  if (text[1] == 'o' || text[1] == 'O') return parse_unsigned(text.substr(2), 8);
  return parse_unsigned(text, 8);
}

std::optional<std::vector<int>> parse_range_list(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string& range : split_list(text)) {
    const auto [from, to] = split_once(range, '-');
    const auto first = parse_unsigned(from);
    const auto last = from.size() == range.size() ? first : parse_unsigned(to);
    if (!first || !last || *first > *last || *last > kHighestCpu) return std::nullopt;
    for (uint64_t cpu = *first; cpu <= *last; ++cpu) cpus.push_back(static_cast<int>(cpu));
    if (cpus.size() > kHighestCpu + 1) return std::nullopt;
  }
  sort_unique(cpus);
  return cpus;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string did_you_mean(std::string_view wrong, const std::vector<std::string>& candidates) {
  const std::string lower = to_lower(wrong.substr(0, 200));
  size_t best_distance = std::max<size_t>(2, lower.size() / 3) + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance < best_distance) {
      best_distance = distance;
      best = &candidate;
    }
  }
  return best != nullptr ? "did you mean '" + *best + "'?" : "";
}

std::string to_valid_utf8(std::string_view bytes) {
  std::string text;
  const auto escape = [&](size_t count) {
    for (const char byte : bytes.substr(0, count)) {
      text += fmt::format("{}{:02X}", kReplacementCharacter, static_cast<unsigned char>(byte));
    }
    bytes.remove_prefix(std::min(count, bytes.size()));
  };
  while (!bytes.empty()) {
    auto valid =
        static_cast<size_t>(utf8::find_invalid(bytes.begin(), bytes.end()) - bytes.begin());
    while (valid > 0) {
      const size_t plain = std::min(valid, bytes.substr(0, valid).find(kReplacementCharacter));
      text += bytes.substr(0, plain);
      bytes.remove_prefix(plain);
      valid -= plain;
      if (valid == 0) break;
      escape(kReplacementCharacter.size());
      valid -= kReplacementCharacter.size();
    }
    escape(1);
  }
  return text;
}

std::string printable(std::string_view bytes) {
  const std::string valid =
      utf8::is_valid(bytes.begin(), bytes.end()) ? std::string(bytes) : to_valid_utf8(bytes);
  std::string text;
  for (auto at = valid.begin(); at != valid.end();) {
    const auto start = at;
    const uint32_t point = utf8::unchecked::next(at);
    if (point < 0x20 || (point >= 0x7F && point <= 0x9F)) {
      text += fmt::format("\\x{:02x}", point);
    } else if (point == 0x061C || point == 0x200E || point == 0x200F ||
               (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069)) {
      text += fmt::format("\\u{:04x}", point);
    } else {
      text.append(start, at);
    }
  }
  return text;
}

}  // namespace cgmeter
