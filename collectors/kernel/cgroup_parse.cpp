#include "collectors/kernel/cgroup_parse.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {

Number parse_single_number(std::string_view text) {
  const Number value = parse_unsigned(take_word(text));
  return take_word(text).empty() ? value : std::nullopt;
}

Number parse_limit(std::string_view text) {
  text = trim(text);
  return text == "max" || text == "-1" ? kUnlimited : parse_unsigned(text);
}

bool parse_number_list(std::string_view text, std::vector<uint64_t>& numbers) {
  numbers.clear();
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
    const Number number = parse_unsigned(word);
    if (!number) return false;
    numbers.push_back(*number);
  }
  return !numbers.empty();
}

Number multiplied(Number value, uint64_t factor) {
  uint64_t product = 0;
  if (!value || __builtin_mul_overflow(*value, factor, &product)) return std::nullopt;
  return product;
}

bool parse_keyed(std::string_view text, std::span<const std::string_view> keys,
                 std::span<Number> values) {
  // Most lines are unwanted. Bitmasks of the keys' lengths and last letters reject them cheaply.
  uint64_t lengths = 0;
  uint64_t endings = 0;
  const auto bit = [](size_t n) { return uint64_t{1} << (n % 64); };
  const auto ending = [&](std::string_view key) {
    return key.empty() ? 0 : bit(static_cast<unsigned char>(key.back()));
  };
  for (const std::string_view key : keys) {
    lengths |= bit(key.size());
    endings |= ending(key);
  }

  size_t found = 0;
  bool valid = true;
  while (!text.empty() && found < keys.size()) {
    const auto [key, value] = split_once(take_line(text), ' ');
    if ((lengths & bit(key.size())) == 0 || (endings & ending(key)) == 0) continue;
    const auto wanted = std::find(keys.begin(), keys.end(), key);
    if (wanted == keys.end()) continue;
    Number& slot = values[static_cast<size_t>(wanted - keys.begin())];
    if (slot) continue;
    slot = parse_single_number(value);
    found += slot ? 1U : 0U;
    valid &= slot.has_value();
  }
  return valid && found > 0;
}

std::optional<CpuBandwidth> parse_cpu_max(std::string_view text) {
  const Number quota = parse_limit(take_word(text));
  const Number period = parse_unsigned(take_word(text));  // some vendors' kernels add a third field
  if (!quota || !period) return std::nullopt;
  return CpuBandwidth{*quota, *period};
}

bool parse_pressure(std::string_view text, Pressure& pressure) {
  constexpr std::string_view kTotal = " total=";
  bool valid = true;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const bool some = line.starts_with("some ");
    if (!some && !line.starts_with("full ")) continue;
    const size_t at = line.rfind(kTotal);
    line.remove_prefix(at == std::string_view::npos ? line.size() : at + kTotal.size());
    Number& total = some ? pressure.some_us : pressure.full_us;
    total = parse_unsigned(take_word(line));
    valid &= total.has_value();
  }
  return valid && (pressure.some_us || pressure.full_us);
}

bool parse_numa_stat(std::string_view text, std::vector<NumaAmount>& amounts) {
  constexpr std::string_view kHierarchical = "hierarchical_";
  static constexpr auto kTypes = std::to_array<std::string_view>({"file", "anon", "unevictable"});
  amounts.clear();
  bool valid = true;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    std::string_view key = split_once(take_word(line), '=').first;
    const bool hierarchical = key.starts_with(kHierarchical);
    if (hierarchical) key.remove_prefix(kHierarchical.size());
    const auto* type = std::find(kTypes.begin(), kTypes.end(), key);
    if (type == kTypes.end()) continue;
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const auto [name, digits] = split_once(word, '=');
      const Number node = name.starts_with('N') ? parse_unsigned(name.substr(1)) : std::nullopt;
      const Number amount = parse_unsigned(digits);
      valid &= node && amount;
      if (node && amount) amounts.push_back({*type, hierarchical, *node, *amount});
    }
  }
  return valid && !amounts.empty();
}

}  // namespace cgmeter
