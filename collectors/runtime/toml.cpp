#include <toml++/toml.h>

#include <algorithm>

#include "collectors/runtime/state_parsers.h"

namespace cgmeter {

Result<std::string> parse_toml_string(std::string_view toml, std::string_view path) {
  // toml++ recurses once for each level of a dotted key, and some of these files are untrusted.
  constexpr ptrdiff_t kMaxDots = 2048;
  if (std::ranges::count(toml, '.') > kMaxDots) {
    return Error{EBADMSG, "more than the limit of " + std::to_string(kMaxDots) + " dots"};
  }
  try {
    return toml::parse(toml).at_path(path).value_or(std::string());
  } catch (const toml::parse_error& error) {
    return Error{EBADMSG, "broken TOML at line " + std::to_string(error.source().begin.line) +
                              ": " + error.what()};
  }
}

}  // namespace cgmeter
