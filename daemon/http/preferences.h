#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cgmeter {

/// One item of an Accept or Accept-Encoding header, in lower case.
struct Preference {
  std::string name;
  std::map<std::string, std::string, std::less<>> parameters;
  double weight = 1;  ///< its q; 0 if that is garbled

  /// Empty if it has none of that name.
  std::string_view parameter(std::string_view key) const {
    const auto found = parameters.find(key);
    return found == parameters.end() ? std::string_view() : found->second;
  }
};

std::vector<Preference> parse_preferences(std::string_view header);

}  // namespace cgmeter
