#include "config/config_file.h"

#include "base/result.h"
#include "base/text.h"
#include "config/json.h"

namespace cgmeter {
namespace {

std::string as_flag_value(const Option& option, const Json& value) {
  if (option.kind == Option::toggle) {
    expect_type(value.is_boolean(), value, "true or false");
    return value.dump();
  }
  if (option.kind == Option::number) {
    expect_type(value.is_number_unsigned(), value, "a whole number");
    return value.dump();
  }
  if (option.kind == Option::list && value.is_array()) {
    std::vector<std::string> items;
    for (const Json& item : value) {
      expect_type(item.is_string(), item, "a list of strings");
      items.push_back(item.get<std::string>());
    }
    return join(items, ",");
  }
  expect_type(value.is_string(), value,
              option.kind == Option::list ? "a list of strings" : "a string");
  return value.get<std::string>();
}

bool is_section(const std::string& name) {
  return std::any_of(all_options().begin(), all_options().end(),
                     [&](const Option& option) { return option.name.starts_with(name + "."); });
}

void flatten(const Json& object, const std::string& prefix, const std::string& path,
             std::vector<Assignment>& assignments) {
  for (const auto& member : object.items()) {
    const std::string name = prefix + member.key();
    const Json& value = member.value();
    if (name == "version") continue;
    if (const Option* option = find_option(name)) {
      for (const Assignment& earlier : assignments) {
        if (earlier.option == name) throw BadInput("the key '" + name + "' is given twice");
      }
      assignments.push_back({name, located(name, [&] { return as_flag_value(*option, value); }),
                             fmt::format("{}: {}", path, name)});
    } else if (value.is_object() && (is_section(name) || !value.empty())) {
      flatten(value, name + ".", path, assignments);
    } else {
      located(name, [&] { expect_type(!is_section(name), value, "an object"); });
      throw BadInput("unknown key '" + name + "'", did_you_mean(name, option_names()));
    }
  }
}

}  // namespace

std::vector<Assignment> parse_config_file(std::string_view text, const std::string& path) {
  return located(path, [&] {
    const Json document = parse_user_json(text);
    expect_format_version(document);
    std::vector<Assignment> assignments;
    flatten(document, "", path, assignments);
    return assignments;
  });
}

}  // namespace cgmeter
