#include "base/finding.h"

#include <cctype>

#include "base/log.h"

namespace cgmeter {

Finding to_finding(Finding::Level level, std::string topic, const Error& error) {
  Finding finding{level, std::move(topic), error.message, error.remedy};
  if (!finding.remedy.empty()) {
    char& first = finding.remedy.front();
    first = static_cast<char>(std::toupper(static_cast<unsigned char>(first)));
  }
  return finding;
}

Finding not_for_log(Finding finding) {
  finding.is_for_log = false;
  return finding;
}

void FindingLog::write(const std::vector<Finding>& findings) {
  std::set<std::string> lines;
  for (const Finding& finding : findings) {
    if (finding.level == Finding::ok || !finding.is_for_log) continue;
    const std::string line = Error{0, finding.text, finding.remedy}.text();
    if (lines.insert(line).second && !previous_lines_.contains(line))
      log::write(finding.level == Finding::note ? log::Level::info : log::Level::warn, line);
  }
  previous_lines_ = std::move(lines);
}

}  // namespace cgmeter
