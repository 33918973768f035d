#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cgmeter {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// The text before and after the first `separator`. If there is no separator, the second part is
/// empty.
inline std::pair<std::string_view, std::string_view> split_once(std::string_view text,
                                                                char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

/// Takes the first line, without its newline, off `text`.
inline std::string_view take_line(std::string_view& text) {
  const auto [line, rest] = split_once(text, '\n');
  text = rest;
  return line;
}

/// Takes the first word off `text`. Empty when only white space is left.
inline std::string_view take_word(std::string_view& text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; };
  size_t begin = 0;
  while (begin < text.size() && blank(text[begin])) ++begin;
  size_t end = begin;
  while (end < text.size() && !blank(text[end])) ++end;
  const std::string_view word = text.substr(begin, end - begin);
  text.remove_prefix(end);
  return word;
}

/// Whether the byte at offset `at` is a UTF-8 continuation byte. False if `at` is past the end.
inline bool is_utf8_continuation(std::string_view text, size_t at) {
  return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U;
}

/// The longest start of `text` that has at most `max_bytes`, and splits no UTF-8 character.
inline std::string_view truncated(std::string_view text, size_t max_bytes) {
  while (max_bytes > 0 && is_utf8_continuation(text, max_bytes)) --max_bytes;
  return text.substr(0, max_bytes);
}

/// The trimmed, non-empty pieces between separators.
std::vector<std::string> split_list(std::string_view text, char separator = ',');
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Parses all of `text` as a number. Nullopt if it has a sign or white space, or overflows.
inline std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

/// As parse_unsigned(), with the base taken from a prefix: 0x, 0b, 0o or 0.
std::optional<uint64_t> parse_unsigned_any_base(std::string_view text);

/// Expands a list of CPUs, nodes or bits in the kernel's format, such as "0,2-5". The result is
/// sorted.
std::optional<std::vector<int>> parse_range_list(std::string_view text);

/// The fewest insertions, deletions and replacements of a byte that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b);

/// "did you mean 'x'?" for the candidate closest to `wrong`, or "" if none is close.
std::string did_you_mean(std::string_view wrong, const std::vector<std::string>& candidates);

/// Converts to valid UTF-8 so that different inputs stay different: each invalid byte, and each
/// byte of a U+FFFD in the input, becomes U+FFFD followed by the byte in hex.
std::string to_valid_utf8(std::string_view bytes);

/// Safe on one line of a log or terminal: valid UTF-8, with control characters written as \xNN
/// and the characters that reorder text as \uNNNN.
std::string printable(std::string_view bytes);

}  // namespace cgmeter
