#include "collectors/runtime/export.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "collectors/runtime/identifying_labels.h"
#include "metrics/labels.h"

namespace cgmeter {
namespace {

constexpr const char* kLabelPrefix = "container_label_";

std::string bounded_value(std::string_view value) {
  return std::string(truncated(value, kMaxRuntimeValueBytes));
}

/// The entries of `pairs` that fit the limits in export.h, with long values truncated. `prefix`
/// will start each label's name, so it counts toward the size.
StringMap within_limits(const StringMap& pairs, std::string_view prefix) {
  StringMap kept;
  std::set<std::string> names;
  size_t bytes = 0;
  for (const auto& [key, whole_value] : pairs) {
    if (kept.size() == kMaxRuntimeLabels) break;
    if (key.empty() || key.size() > kMaxRuntimeKeyBytes || whole_value.empty()) continue;
    std::string name = to_label_name(key);
    std::string value = bounded_value(whole_value);
    const size_t size = prefix.size() + name.size() + value.size();
    if (bytes + size > kMaxRuntimeLabelBytes || !names.insert(std::move(name)).second) continue;
    bytes += size;
    kept.emplace(key, std::move(value));
  }
  return kept;
}

void append_exported(Container& container, const std::string& prefix, const StringMap& pairs) {
  StringMap by_name;
  for (auto& [key, value] : within_limits(pairs, prefix)) {
    std::string name = prefix + to_label_name(key);
    if (!name.ends_with(key)) container.keys.push_back(key);
    by_name.emplace(std::move(name), std::move(value));
  }
  for (const auto& [name, value] : by_name) container.labels.add(name, value);
}

bool is_exported(std::string_view key, const RuntimeSettings& settings) {
  if (settings.label_choice == LabelChoice::all || std::ranges::count(settings.labels, key) > 0)
    return true;
  return settings.label_choice == LabelChoice::identifying &&
         std::ranges::count(kIdentifyingLabels, key) > 0;
}

StringMap allowed_environment(const ContainerState& state, const RuntimeSettings& settings) {
  StringMap allowed;
  for (const std::string& variable : state.environment) {
    const std::string_view name = split_once(variable, '=').first;
    const auto allows = [&](const std::string& prefix) {
      return !prefix.empty() && name.starts_with(prefix);
    };
    if (std::ranges::none_of(settings.env_prefixes, allows)) continue;
    allowed[state.lower_case_environment ? to_lower(name) : std::string(name)] =
        split_once(variable, '=').second;
  }
  return allowed;
}

}  // namespace

Container export_container(const ContainerState& state, const RuntimeSettings& settings) {
  Container container = state.container;
  for (std::string* text : {&container.name, &container.image, &container.container, &container.pod,
                            &container.pod_namespace}) {
    *text = bounded_value(*text);
  }
  StringMap exported;
  StringMap unexported;
  for (const auto& label : state.labels)
    (is_exported(label.first, settings) ? exported : unexported).insert(label);
  append_exported(container, "container_env_", allowed_environment(state, settings));
  append_exported(container, kLabelPrefix, exported);
  container.unexported_labels = {};
  for (const auto& [key, value] : within_limits(unexported, kLabelPrefix))
    container.unexported_labels.add(to_valid_utf8(key), value);
  return container;
}

std::string_view Container::label(std::string_view key) const {
  const std::string wanted = to_label_name(key);
  for (const Label& unexported : unexported_labels.pairs()) {
    if (to_label_name(unexported.name) == wanted) return unexported.value;
  }
  return labels.find(kLabelPrefix + wanted);
}

}  // namespace cgmeter
