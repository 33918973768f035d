#include "daemon/page/status.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace cgmeter {

std::string status_json(const std::vector<Finding>& findings) {
  constexpr std::array kLevelNames{"ok", "note", "warning", "failure"};  // as Finding::Level
  nlohmann::json list = nlohmann::json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"level", kLevelNames.at(finding.level)},
                    {"topic", printable(finding.topic)},
                    {"text", printable(finding.text)},
                    {"fix", printable(finding.remedy)}});
  }
  return list.dump();
}

}  // namespace cgmeter
