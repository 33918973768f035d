#include "config/perf_extra.h"

#include <fmt/core.h>

#include "base/result.h"
#include "base/text.h"
#include "config/event_list.h"
#include "config/json.h"
#include "config/values.h"

namespace cgmeter {
namespace {

std::optional<std::string> pattern_member(const Json& object, const std::string& key) {
  if (!object.contains(key)) return std::nullopt;
  const std::string pattern = string_member(object, key);
  return located(key, [&] {
    if (pattern.empty()) throw BadInput("is empty, so it would match nothing");
    return checked_pattern(pattern);
  });
}

/// From {"KEY": "PATTERN", ...}, "KEY=PATTERN" or "KEY".
std::map<std::string, std::string> parse_label_match(Json json) {
  if (json.is_string()) {
    const auto text = json.get<std::string>();
    const auto [key, pattern] = split_once(text, '=');
    json = Json::object({{std::string(trim(key)), key == text ? ".+" : trim(pattern)}});
  }
  expect_type(json.is_object() && !json.empty(), json, R"(as {"KEY": "VALUE"} or "KEY=VALUE")");
  std::map<std::string, std::string> labels;
  for (const auto& member : json.items()) {
    if (member.key().empty()) throw BadInput("a key is empty");
    labels[member.key()] = pattern_member(json, member.key()).value_or("");
  }
  return labels;
}

ContainerMatch parse_container_match(const Json& json) {
  expect_only_keys(json, {"id", "name", "pod", "namespace", "label"});
  if (json.empty()) throw BadInput("is empty", "give an id, name, pod, namespace or label");
  ContainerMatch match;
  match.id = pattern_member(json, "id");
  match.name = pattern_member(json, "name");
  match.pod = pattern_member(json, "pod");
  match.pod_namespace = pattern_member(json, "namespace");
  if (json.contains("label")) {
    match.labels = located("label", [&] { return parse_label_match(json.at("label")); });
  }
  return match;
}

ExtraSettings parse_extra_entry(const Json& json) {
  expect_only_keys(json, {"match", "events", "groups"});
  if (!json.contains("match")) throw BadInput("match: is missing");
  const auto list = [&](const char* key) {
    return json.contains(key) ? located(key, [&] { return comma_separated(json.at(key)); }) : "";
  };
  ExtraSettings extra;
  extra.match = located("match", [&] { return parse_container_match(json.at("match")); });
  extra.events = list("events");
  extra.groups = split_list(list("groups"));
  if (located("events", [&] { return parse_event_list(extra.events); }).empty() &&
      extra.groups.empty()) {
    throw BadInput("has neither events nor groups");
  }
  return extra;
}

}  // namespace

std::vector<ExtraSettings> parse_perf_extra(std::string_view json) {
  std::vector<ExtraSettings> extras;
  if (trim(json).empty()) return extras;
  const Json list = parse_user_json(json);
  expect_type(list.is_array(), list, "a list");
  if (list.size() > kMaxExtras) {
    throw BadInput(
        fmt::format("{} entries are more than the limit of {}", list.size(), kMaxExtras));
  }
  for (const Json& item : list) {
    extras.push_back(located(fmt::format("entry {}", extras.size() + 1),
                             [&] { return parse_extra_entry(item); }));
  }
  return extras;
}

}  // namespace cgmeter
