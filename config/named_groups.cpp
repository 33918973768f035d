#include "config/named_groups.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/embedded.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "config/json.h"
#include "config/values.h"

namespace cgmeter {

std::span<const EmbeddedFile> built_in_group_files();

namespace {

constexpr std::string_view kGroupSuffix = ".json";

GroupMetric parse_metric(const std::string& group, const Json& json,
                         const std::vector<std::string>& events,
                         const std::map<std::string, Formula>& earlier_metrics) {
  expect_only_keys(json, {"name", "formula", "unit", "description"});
  const std::string name = string_member(json, "name");
  if (!RE2::FullMatch(name, "[a-z_][a-z0-9_]*")) {
    throw BadInput("the name '" + name + "' must be snake_case");
  }
  const std::string text = string_member(json, "formula");
  Formula formula = located("formula", [&] { return Formula(text, earlier_metrics); });
  for (const std::string& event : formula.events()) {
    if (std::find(events.begin(), events.end(), event) != events.end()) continue;
    const auto covers = [&](const std::string& listed) {
      return is_pattern(listed) && matches_pattern(listed, event);
    };
    if (std::ranges::any_of(events, covers)) continue;
    throw BadInput(
        fmt::format("formula: '{}' is not among the variant's events or earlier metrics", event),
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
  // The metrics that later formulas may refer to. A metric with the same name as an event is left
  // out, so that the name means the event.
  std::map<std::string, Formula> formulas;
  for (const Json& item : list_member(json, "metrics")) {
    located(fmt::format("metric {}", variant.metrics.size() + 1), [&] {
      GroupMetric metric = parse_metric(group, item, names, formulas);
      for (const GroupMetric& earlier : variant.metrics) {
        if (earlier.name == metric.name) throw BadInput("'" + metric.name + "' is given twice");
      }
      if (std::ranges::count(names, metric.name) == 0)
        formulas.emplace(metric.name, metric.formula);
      variant.metrics.push_back(std::move(metric));
    });
  }
  return variant;
}

std::set<std::string> metric_names(const NamedGroup& group) {
  std::set<std::string> names;
  for (const NamedGroup::Variant& variant : group.variants) {
    for (const GroupMetric& metric : variant.metrics) names.insert(metric.name);
  }
  return names;
}

using GroupByMetric = std::map<std::string, std::string>;

/// Metric names must be unique across groups, because each also names a recording rule.
void claim_metric_names(const NamedGroup& group, GroupByMetric& claimed) {
  for (const std::string& metric : metric_names(group)) {
    const std::string& first = claimed.emplace(metric, group.name).first->second;
    if (first == group.name) continue;
    throw BadInput(fmt::format("the groups '{}' and '{}' both have a metric called '{}'", first,
                               group.name, metric));
  }
}

/// The metric names of the user's groups. A built-in group reserves its metric names only when it
/// is selected, so that adding a built-in group can't break a user's existing file.
GroupByMetric users_metrics(const std::vector<NamedGroup>& groups) {
  GroupByMetric claimed;
  for (const NamedGroup& group : groups) {
    if (!group.built_in) claim_metric_names(group, claimed);
  }
  return claimed;
}

std::string group_name(std::string_view file) {
  return to_lower(file.substr(0, file.size() - kGroupSuffix.size()));
}

std::vector<NamedGroup> read_all_groups(const std::string& directory) {
  std::map<std::string, NamedGroup> by_name;
  for (const EmbeddedFile& file : built_in_group_files()) {
    const std::string name = group_name(file.name);
    by_name[name] = parse_named_group(name, file.bytes);
    by_name[name].built_in = true;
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
  return groups;
}

}  // namespace

bool NamedGroup::Variant::matches_cpu(const std::string& cpu_id) const {
  std::string without_revision = cpu_id;
  RE2::Replace(&without_revision, R"(-r\d+p\d+$)", "");
  return cpu.empty() || RE2::FullMatch(cpu_id, cpu) || RE2::FullMatch(without_revision, cpu);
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
  std::vector<NamedGroup> groups = read_all_groups(directory);
  const GroupByMetric users = users_metrics(groups);
  std::erase_if(groups, [&](const NamedGroup& group) {
    if (!group.built_in) return false;
    for (const std::string& metric : metric_names(group)) {
      const auto user = users.find(metric);
      if (user == users.end()) continue;
      log::warn("leaving out the built-in group '{}': '{}' has a metric called '{}' too",
                group.name, user->second, metric);
      return true;
    }
    return false;
  });
  return groups;
}

std::vector<NamedGroup> load_named_groups(const std::string& directory,
                                          const std::vector<std::string>& names) {
  if (names.empty() && directory.empty()) return {};
  const std::vector<NamedGroup> all = read_all_groups(directory);
  GroupByMetric claimed = users_metrics(all);
  std::vector<std::string> known;
  known.reserve(all.size());
  for (const NamedGroup& group : all) known.push_back(group.name);
  std::vector<NamedGroup> chosen;
  for (const std::string& name : names) {
    const NamedGroup& group =
        all[located("--perf.groups", [&] { return parse_choice(name, known); })];
    claim_metric_names(group, claimed);
    if (std::ranges::count(chosen, group.name, &NamedGroup::name) == 0) chosen.push_back(group);
  }
  return chosen;
}

}  // namespace cgmeter
