#include "daemon/http/preferences.h"

#include <charconv>

#include "base/text.h"

namespace cgmeter {

std::vector<Preference> parse_preferences(std::string_view header) {
  std::vector<Preference> preferences;
  for (const std::string& item : split_list(to_lower(header))) {
    const auto [name, parameters] = split_once(item, ';');
    Preference& preference = preferences.emplace_back(Preference{std::string(trim(name))});
    for (const std::string& parameter : split_list(parameters, ';')) {
      auto [key, value] = split_once(parameter, '=');
      if (value.size() > 1 && value.starts_with('"')) value = value.substr(1, value.size() - 2);
      preference.parameters.emplace(key, value);
      if (key == "q" &&
          std::from_chars(value.begin(), value.end(), preference.weight).ec != std::errc{})
        preference.weight = 0;
    }
  }
  return preferences;
}

}  // namespace cgmeter
