#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

/// Parsing of hand-written JSON, with errors that say where. All of these throw BadInput.
namespace cgmeter {

using Json = nlohmann::json;

inline constexpr int kMaxJsonDepth = 16;

/// Allows a byte order mark and comments. A duplicate key is an error.
Json parse_user_json(std::string_view text);

/// Throws unless `matches`. `what` completes "must be ...", as in "a list".
void expect_type(bool matches, const Json& value, std::string_view what);
void expect_only_keys(const Json& object, const std::vector<std::string>& allowed);

/// A string as it is, or a list of strings joined with commas.
std::string comma_separated(const Json& value);

/// Members of an object. An error names the key.
std::string string_member(const Json& object, const std::string& key);
std::string string_member_or_empty(const Json& object, const std::string& key);
const Json& list_member(const Json& object, const char* key);

/// Checks the format's "version" member, which is 1 if it is left out.
void expect_format_version(const Json& object);

}  // namespace cgmeter
