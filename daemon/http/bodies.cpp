#include "daemon/http/bodies.h"

#include <utility>

namespace cgmeter {

BodySource whole_body(std::string text) {
  return list_body(std::move(text), 0, {}, "");
}

BodySource list_body(std::string head, size_t count, std::function<std::string(size_t)> item,
                     std::string tail) {
  return [head = std::move(head), count, item = std::move(item), tail = std::move(tail),
          next = size_t{0}, piece = std::string()]() mutable -> std::string_view {
    constexpr size_t kPieceBytes = size_t{32} << 10;
    piece = std::exchange(head, {});
    for (; next < count && piece.size() < kPieceBytes; ++next)
      piece.append(next > 0 ? "," : "").append(item(next));
    if (next == count) piece += std::exchange(tail, {});
    return piece;
  };
}

}  // namespace cgmeter
