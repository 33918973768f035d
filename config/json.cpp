#include "config/json.h"

#include <fmt/core.h>

#include <set>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {
namespace {

const Json& required_member(const Json& object, const char* key) {
  expect_type(object.is_object(), object, "an object");
  if (!object.contains(key)) throw BadInput(fmt::format("the key '{}' is missing", key));
  return object.at(key);
}

/// A hint for the common causes of a syntax error, or "". `read` is the text up to and including
/// the offending byte.
const char* hint_for_syntax(std::string_view read) {
  if (read.empty()) return "";
  const char last = read.back();
  if (last == '#') return "comments start with //";
  if (last == '\'') return "strings stand in double quotes";
  if (static_cast<unsigned char>(last) >= 0x80) {
    return "look for curly quotes or a no-break space, and save the file as UTF-8";
  }
  read.remove_suffix(1);
  if ((last == '}' || last == ']') && trim(read).ends_with(',')) return "remove the last comma";
  return read.ends_with('\\') ? "a backslash in a string is written twice" : "";
}

}  // namespace

Json parse_user_json(std::string_view text) {
  if (trim(text).empty()) throw BadInput("the file is empty");
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > kMaxJsonDepth) {
      throw BadInput(fmt::format("nested deeper than the limit of {} levels", kMaxJsonDepth));
    }
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !open_objects.back().insert(value.get<std::string>()).second) {
      throw BadInput("the key '" + value.get<std::string>() + "' is given twice");
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = split_once(error.what(), ' ').second;  // past "[json.exc...]"
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    throw BadInput(fmt::format("broken JSON: {}", message.substr(0, 300)),
                   syntax != nullptr ? hint_for_syntax(text.substr(0, syntax->byte)) : "");
  }
}

void expect_type(bool matches, const Json& value, std::string_view what) {
  if (matches) return;
  const std::string found =
      value.is_structured() ? std::string("an ") + value.type_name() : value.dump().substr(0, 60);
  throw BadInput(fmt::format("must be {}, not {}", what, found));
}

void expect_only_keys(const Json& object, const std::vector<std::string>& allowed) {
  expect_type(object.is_object(), object, "an object");
  for (const auto& member : object.items()) {
    if (std::find(allowed.begin(), allowed.end(), member.key()) == allowed.end()) {
      throw BadInput("unknown key '" + member.key() + "'", did_you_mean(member.key(), allowed));
    }
  }
}

std::string comma_separated(const Json& value) {
  std::vector<std::string> items;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    expect_type(item.is_string(), item, "a list of strings");
    items.push_back(item.get<std::string>());
  }
  return join(items, ",");
}

std::string string_member(const Json& object, const std::string& key) {
  const Json& value = required_member(object, key.c_str());
  located(key, [&] { expect_type(value.is_string(), value, "a string"); });
  return value.get<std::string>();
}

std::string string_member_or_empty(const Json& object, const std::string& key) {
  return object.contains(key) ? string_member(object, key) : "";
}

const Json& list_member(const Json& object, const char* key) {
  const Json& value = required_member(object, key);
  located(key, [&] { expect_type(value.is_array(), value, "a list"); });
  return value;
}

void expect_format_version(const Json& object) {
  expect_type(object.is_object(), object, "an object");
  if (!object.contains("version")) return;
  const Json& version = object.at("version");
  located("version", [&] { expect_type(version == 1, version, "1 for this release"); });
}

}  // namespace cgmeter
