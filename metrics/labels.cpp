#include "metrics/labels.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

constexpr char kLabelTerminator = '\xFF';

}  // namespace

LabelSet::LabelSet(std::initializer_list<Label> labels) {
  for (const auto& [name, value] : labels) add(name, value);
}

void LabelSet::add(std::string_view name, std::string_view value) {
  if (!value.empty()) add_valid(name, to_valid_utf8(value));
}

void LabelSet::add_valid(std::string_view name, std::string_view value) {
  packed_.append(name) += kLabelTerminator;
  packed_.append(value) += kLabelTerminator;
}

std::vector<Label> LabelSet::pairs() const {
  std::vector<Label> labels;
  for (std::string_view rest = packed_; !rest.empty();) {
    const auto [name, after_name] = split_once(rest, kLabelTerminator);
    const auto [value, after_value] = split_once(after_name, kLabelTerminator);
    labels.push_back({name, value});
    rest = after_value;
  }
  return labels;
}

std::string_view LabelSet::find(std::string_view name) const {
  for (const Label& label : pairs()) {
    if (label.name == name) return label.value;
  }
  return {};
}

size_t escaped_size(std::string_view value) {
  const auto is_escaped = [](char c) { return c == '\\' || c == '"' || c == '\n'; };
  return value.size() + static_cast<size_t>(std::ranges::count_if(value, is_escaped));
}

std::string to_label_name(std::string_view key) {
  std::string name;
  for (size_t at = 0; at < key.size(); ++at) {
    if (is_utf8_continuation(key, at)) continue;
    const char c = key[at];
    const bool allowed = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    name += allowed ? c : '_';
  }
  return name;
}

}  // namespace cgmeter
