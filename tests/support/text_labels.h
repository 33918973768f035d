#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace cgmeter::test {

/// The labels between the braces of a line in the text format.
inline std::map<std::string, std::string> parse_text_labels(std::string_view labels) {
  std::map<std::string, std::string> parsed;
  while (!labels.empty()) {
    const auto [name, rest] = split_once(labels, '=');
    std::string value;
    size_t at = 1;  // past the opening quote
    for (; at < rest.size() && rest[at] != '"'; ++at) {
      const bool escaped = rest[at] == '\\' && at + 1 < rest.size();
      if (escaped) ++at;
      value += escaped && rest[at] == 'n' ? '\n' : rest[at];
    }
    parsed.emplace(name, std::move(value));
    labels = rest.substr(std::min(rest.size(), at + 2));  // past the quote and the comma
  }
  return parsed;
}

}  // namespace cgmeter::test
