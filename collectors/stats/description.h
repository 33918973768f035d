#pragma once

#include <optional>
#include <string>
#include <utility>

namespace cgmeter {

/// Text about the machine, which is made again only when a few facts that are cheap to read change.
template <typename Facts>
class Description {
 public:
  /// Remembers nothing if `describe` throws.
  template <typename Describe>
  const std::string& of(const Facts& facts, Describe&& describe) {
    if (facts_ != facts) {
      text_ = describe();
      facts_ = facts;
    }
    return text_;
  }

 private:
  std::optional<Facts> facts_;
  std::string text_;
};

}  // namespace cgmeter
