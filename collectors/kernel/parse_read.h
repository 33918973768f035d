#pragma once

#include <string_view>
#include <type_traits>
#include <variant>

#include "base/result.h"

namespace cgmeter {

/// Parses `text` with `parse`. If `text` is absent or a failure, so is the result. `parse` returns
/// an optional, or a bool if it stores its own result. If parsing fails, the result is the Error
/// that `garbled()` returns.
template <typename Parse, typename Garbled>
auto parse_read(const Read<std::string_view>& text, Parse& parse, Garbled garbled) {
  using Parsed = std::invoke_result_t<Parse&, std::string_view>;
  if constexpr (std::is_same_v<Parsed, bool>) {
    if (!text) return text.propagate<std::monostate>();
    return parse(*text) ? Read(std::monostate{}) : Read<std::monostate>(garbled());
  } else {
    using Value = typename Parsed::value_type;
    if (!text) return text.propagate<Value>();
    Parsed value = parse(*text);
    return value ? Read<Value>(std::move(*value)) : Read<Value>(garbled());
  }
}

}  // namespace cgmeter
