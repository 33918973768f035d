// The usual sources of a response's body.
#pragma once

#include <functional>
#include <string>

#include "daemon/http/content_coding.h"

namespace cgmeter {

BodySource whole_body(std::string text);

/// `head`, then `count` items with commas between them, then `tail`. Each item is made only when
/// its piece of the body is due, so a long list is never in memory as a whole.
BodySource list_body(std::string head, size_t count, std::function<std::string(size_t)> item,
                     std::string tail);

}  // namespace cgmeter
