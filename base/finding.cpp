#include "base/finding.h"

#include <cctype>

namespace cgmeter {

Finding to_finding(Finding::Level level, std::string topic, const Error& error) {
  Finding finding{level, std::move(topic), error.message, error.remedy};
  if (!finding.remedy.empty()) {
    char& first = finding.remedy.front();
    first = static_cast<char>(std::toupper(static_cast<unsigned char>(first)));
  }
  return finding;
}

}  // namespace cgmeter
