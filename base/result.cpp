#include "base/result.h"

#include <system_error>

namespace cgmeter {

std::string Error::text() const {
  if (remedy.empty()) return message;
  const bool is_sentence = remedy.front() >= 'A' && remedy.front() <= 'Z';
  return message + (is_sentence ? ". " : "; ") + remedy;
}

Error system_error(int code, std::string_view what, std::string remedy) {
  return {code, std::string(what) + ": " + std::generic_category().message(code),
          std::move(remedy)};
}

bool is_shortage(int code) {
  return code == EMFILE || code == ENFILE || code == ENOMEM;
}

}  // namespace cgmeter
