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
  double weight = 1;  ///< the q-value; 0 if it is malformed

  /// The parameter's value. Empty if the item has no such parameter.
  std::string_view parameter(std::string_view key) const {
    const auto found = parameters.find(key);
    return found == parameters.end() ? std::string_view() : found->second;
  }
};

std::vector<Preference> parse_preferences(std::string_view header);

}  // namespace cgmeter
