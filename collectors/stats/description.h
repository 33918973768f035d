#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/shortage.h"

namespace cgmeter {

/// Text about the machine, which is made again only when a few facts that are cheap to read change.
template <typename Facts>
class Description {
 public:
  /// Throws, and remembers nothing, if `describe` met a shortage and so may have left things out.
  template <typename Describe>
  const std::string& of(const Facts& facts, Describe&& describe) {
    if (facts_ != facts) {
      const ShortageWatch shortages;
      std::string text = describe();
      shortages.check();
      text_ = std::move(text);
      facts_ = facts;
    }
    return text_;
  }

 private:
  std::optional<Facts> facts_;
  std::string text_;
};

}  // namespace cgmeter
