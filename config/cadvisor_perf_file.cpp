#include "config/cadvisor_perf_file.h"

#include <fmt/core.h>

#include <map>

#include "base/result.h"
#include "base/text.h"
#include "config/json.h"

namespace cgmeter {
namespace {

using CustomEvents = std::map<std::string, EventSpec::Numbers, std::less<>>;

/// Lower-cases the keys and drops null members, as cAdvisor's Go parser ignores case and nulls.
Json normalize_keys(const Json& object) {
  expect_type(object.is_object(), object, "an object");
  Json normalized = Json::object();
  for (const auto& member : object.items()) {
    if (member.value().is_null()) continue;
    if (!normalized.emplace(to_lower(member.key()), member.value()).second) {
      throw BadInput("the key '" + member.key() + "' is given twice");
    }
  }
  return normalized;
}

EventSpec::Numbers parse_custom_event(const Json& json) {
  EventSpec::Numbers numbers;
  if (json.contains("type")) {
    const Json& type = json.at("type");
    located("type", [&] {
      expect_type(type.is_number_unsigned() && type <= UINT32_MAX, type, "a whole number");
    });
    numbers.type = type.get<uint32_t>();
  }
  const Json& config = list_member(json, "config");
  if (config.empty() || config.size() > numbers.config.size()) {
    throw BadInput(fmt::format("config: must have 1 to 3 values, not {}", config.size()));
  }
  for (size_t i = 0; i < config.size(); ++i) {
    const auto value = config[i].is_string()
                           ? parse_unsigned_any_base(trim(config[i].get<std::string>()))
                           : std::nullopt;
    located("config", [&] {
      expect_type(value.has_value(), config[i], "a number in a string, as \"0xc0\"");
    });
    numbers.config.at(i) = value.value_or(0);
  }
  return numbers;
}

CustomEvents parse_custom_events(const Json& section) {
  CustomEvents custom;
  if (!section.contains("custom_events")) return custom;
  for (const Json& item : list_member(section, "custom_events")) {
    located(fmt::format("custom event {}", custom.size() + 1), [&] {
      const Json json = normalize_keys(item);
      const std::string name = string_member(json, "name");
      if (!custom.emplace(name, parse_custom_event(json)).second) {
        throw BadInput("'" + name + "' is defined twice");
      }
    });
  }
  return custom;
}

EventSpec parse_listed_event(const Json& item, const CustomEvents& custom, bool uncore) {
  expect_type(item.is_string() && !item.get<std::string>().empty(), item, "an event's name");
  const auto text = item.get<std::string>();
  // In the uncore section "PMU/EVENT" has no closing slash.
  const bool prefixed = uncore && std::count(text.begin(), text.end(), '/') == 1;
  const auto [pmu, symbol] = split_once(text, '/');
  EventSpec event;
  if (const auto defined = custom.find(text); defined != custom.end()) {
    event.name = text;
    event.numbers = defined->second;
  } else {
    event = parse_event(prefixed ? symbol : text);
  }
  if (prefixed) event.pmu = to_lower(pmu);
  event.uncore = uncore;
  return event;
}

void parse_section(const Json& section, bool uncore, std::vector<EventSet>& sets) {
  const CustomEvents custom = parse_custom_events(section);
  if (!section.contains("events")) return;
  for (const Json& item : list_member(section, "events")) {
    EventSet set{{}, item.is_array()};
    for (const Json& member : item.is_array() ? item : Json::array({item})) {
      set.events.push_back(
          located("events", [&] { return parse_listed_event(member, custom, uncore); }));
    }
    if (set.events.empty()) throw BadInput("events: a group is empty");
    sets.push_back(std::move(set));
  }
}

}  // namespace

std::vector<EventSet> parse_cadvisor_perf_file(std::string_view json) {
  const Json document = normalize_keys(parse_user_json(json));
  std::vector<EventSet> sets;
  for (const std::string section : {"core", "uncore"}) {
    if (!document.contains(section)) continue;
    located(section, [&] {
      parse_section(normalize_keys(document.at(section)), section == "uncore", sets);
    });
  }
  if (sets.empty()) throw BadInput("no events are listed under core.events or uncore.events");
  return sets;
}

}  // namespace cgmeter
