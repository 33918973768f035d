// What is sent to clients, and to the log.

#include <algorithm>

#include "base/text.h"
#include "daemon/http/content_coding.h"
#include "metrics/encode/text.h"
#include "tests/fuzz/targets.h"
#include "tests/support/text_labels.h"

namespace cgmeter::fuzz {
namespace {

/// The reverse of to_valid_utf8(). That there is one shows that no two values share a label.
std::string original_bytes(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBF\xBD";
  std::string bytes;
  for (size_t at = text.find(kMark); at != std::string_view::npos; at = text.find(kMark)) {
    const auto byte = parse_unsigned(text.substr(at + kMark.size(), 2), 16);
    expect(byte.has_value(), "a byte in hex follows each U+FFFD");
    bytes.append(text.substr(0, at)).push_back(static_cast<char>(byte.value_or(0)));
    text.remove_prefix(at + kMark.size() + 2);
  }
  return bytes.append(text);
}

}  // namespace

void accept_encoding(std::string_view input) {
  const ContentCoding coding = negotiate_coding(input);
  const std::string header = to_lower(input);
  expect(coding == ContentCoding::identity ||
             header.find(coding_name(coding)) != std::string::npos ||
             (coding == ContentCoding::gzip && header.find('*') != std::string::npos),
         "a coding is used only if the client named it");
}

void labels(std::string_view input) {
  const std::string text = labels_as_text({{"id", input}, {"next", "x"}});
  expect(is_utf8(text), "labels are UTF-8");
  expect(text.find('\n') == std::string::npos, "labels stay on their line");
  expect(input.empty() ||
             text.size() == escaped_size(to_valid_utf8(input)) + sizeof R"(id="",next="x")" - 1,
         "a value's size is known beforehand");
  const auto parsed = test::parse_text_labels(text);
  expect(parsed.size() == (input.empty() ? 1 : 2) && parsed.at("next") == "x",
         "a value can't add or change a label");
  expect(input.empty() || original_bytes(parsed.at("id")) == input, "a value comes back");

  const std::string line = printable(input);
  expect(is_utf8(line), "the log is UTF-8");
  expect(std::ranges::none_of(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }),
         "the log has no control characters");
}

}  // namespace cgmeter::fuzz
