#include "config/named_groups.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"
#include "config/json.h"
#include "config/values.h"

namespace cgmeter {

std::span<const EmbeddedFile> built_in_group_files();

namespace {

constexpr std::string_view kGroupSuffix = ".json";

GroupMetric parse_metric(const std::string& group, const Json& json,
                         const std::vector<std::string>& events) {
  expect_only_keys(json, {"name", "formula", "unit", "description"});
  const std::string name = string_member(json, "name");
  if (!RE2::FullMatch(name, "[a-z_][a-z0-9_]*")) {
    throw BadInput("the name '" + name + "' must be snake_case");
  }
  const std::string text = string_member(json, "formula");
  Formula formula = located("formula", [&] { return Formula(text); });
  for (const std::string& event : formula.events()) {
    if (std::find(events.begin(), events.end(), event) != events.end()) continue;
    throw BadInput(fmt::format("formula: '{}' is not among the variant's events", event),
                   did_you_mean(event, events));
  }
  return {group, name, std::move(formula), string_member_or_empty(json, "unit"),
          string_member_or_empty(json, "description")};
}

NamedGroup::Variant parse_variant(const std::string& group, const Json& json) {
  expect_only_keys(json, {"cpu", "events", "metrics"});
  NamedGroup::Variant variant;
  const std::string cpu = string_member_or_empty(json, "cpu");
  variant.cpu = located("cpu", [&] { return checked_pattern(cpu); });
  const std::string events = string_member(json, "events");
  variant.events = located("events", [&] { return parse_event_list(events); });
  if (variant.events.empty()) throw BadInput("events: there are none");

  std::vector<std::string> names;
  for (const EventSet& set : variant.events) {
    for (const EventSpec& event : set.events) names.push_back(event.name);
  }
  if (!json.contains("metrics")) return variant;
  for (const Json& item : list_member(json, "metrics")) {
    located(fmt::format("metric {}", variant.metrics.size() + 1), [&] {
      GroupMetric metric = parse_metric(group, item, names);
      for (const GroupMetric& earlier : variant.metrics) {
        if (earlier.name == metric.name) throw BadInput("'" + metric.name + "' is given twice");
      }
      variant.metrics.push_back(std::move(metric));
    });
  }
  return variant;
}

/// Metric names must be unique across groups, because each also names a recording rule.
void reject_shared_metric_names(const std::vector<NamedGroup>& groups) {
  std::map<std::string, std::string> group_by_metric;
  for (const NamedGroup& group : groups) {
    for (const NamedGroup::Variant& variant : group.variants) {
      for (const GroupMetric& metric : variant.metrics) {
        const std::string& first = group_by_metric.emplace(metric.name, group.name).first->second;
        if (first == group.name) continue;
        throw BadInput(fmt::format("the groups '{}' and '{}' both have a metric called '{}'", first,
                                   group.name, metric.name));
      }
    }
  }
}

std::string group_name(std::string_view file) {
  return to_lower(file.substr(0, file.size() - kGroupSuffix.size()));
}

}  // namespace

bool NamedGroup::Variant::matches_cpu(const std::string& cpu_id) const {
  return cpu.empty() || RE2::FullMatch(cpu_id, cpu);
}

NamedGroup parse_named_group(const std::string& name, std::string_view json) {
  const Json document = parse_user_json(json);
  expect_format_version(document);
  expect_only_keys(document, {"version", "description", "variants"});
  NamedGroup group{name, string_member_or_empty(document, "description"), {}};
  for (const Json& item : list_member(document, "variants")) {
    group.variants.push_back(located(fmt::format("variant {}", group.variants.size() + 1),
                                     [&] { return parse_variant(name, item); }));
  }
  if (group.variants.empty()) throw BadInput("variants: there are none");
  return group;
}

std::vector<NamedGroup> load_named_groups(const std::string& directory) {
  std::map<std::string, NamedGroup> by_name;
  for (const EmbeddedFile& file : built_in_group_files()) {
    by_name[group_name(file.name)] = parse_named_group(group_name(file.name), file.bytes);
  }
  if (!directory.empty()) {
    const auto files = list_directory(directory);
    if (!files) throw BadInput("--perf.groups-dir: " + files.error().message);
    std::map<std::string, std::string> file_by_name;
    for (const std::string& file : *files) {
      if (!to_lower(file).ends_with(kGroupSuffix) || file.starts_with('.')) continue;
      const std::string path = join_path(directory, file);
      const std::string text = read_user_file(path);
      const std::string name = group_name(file);
      if (const auto [first, is_new] = file_by_name.emplace(name, file); !is_new) {
        throw BadInput(fmt::format("{} is the same group as {}", path, first->second));
      }
      by_name[name] = located(path, [&] { return parse_named_group(name, text); });
    }
  }
  std::vector<NamedGroup> groups;
  groups.reserve(by_name.size());
  for (auto& [name, group] : by_name) groups.push_back(std::move(group));
  reject_shared_metric_names(groups);
  return groups;
}

std::vector<NamedGroup> load_named_groups(const std::string& directory,
                                          const std::vector<std::string>& names) {
  if (names.empty() && directory.empty()) return {};
  const std::vector<NamedGroup> all = load_named_groups(directory);
  std::vector<std::string> known;
  known.reserve(all.size());
  for (const NamedGroup& group : all) known.push_back(group.name);
  std::vector<NamedGroup> chosen;
  for (const std::string& name : names) {
    const NamedGroup& group =
        all[located("--perf.groups", [&] { return parse_choice(name, known); })];
    if (std::ranges::count(chosen, group.name, &NamedGroup::name) == 0) chosen.push_back(group);
  }
  return chosen;
}

}  // namespace cgmeter
