#include "daemon/page/status.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "daemon/findings.h"

namespace cgmeter {

std::string status_json(Monitor& monitor) {
  constexpr std::array kLevelNames{"ok", "note", "warning", "failure"};  // as Finding::Level
  nlohmann::json findings = nlohmann::json::array();
  for (const Finding& finding : check_host(monitor)) {
    findings.push_back({{"level", kLevelNames.at(finding.level)},
                        {"topic", printable(finding.topic)},
                        {"text", printable(finding.text)},
                        {"fix", printable(finding.remedy)}});
  }
  return findings.dump();
}

}  // namespace cgmeter
