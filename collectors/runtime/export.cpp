#include "collectors/runtime/export.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/labels.h"

namespace cgmeter {
namespace {

constexpr const char* kLabelPrefix = "container_label_";

/// Truncates at a UTF-8 character boundary.
std::string bounded_value(std::string_view value) {
  size_t length = std::min(value.size(), kMaxRuntimeValueBytes);
  while (length > 0 && length < value.size() &&
         (static_cast<unsigned char>(value[length]) & 0xC0U) == 0x80U) {
    --length;
  }
  return std::string(value.substr(0, length));
}

/// Adds to `keys`, unless that is null, those that the labels' names don't spell.
void append_exported(LabelSet& labels, const std::string& prefix, const StringMap& pairs,
                     std::vector<std::string>* keys) {
  StringMap exported;
  size_t bytes = 0;
  for (const auto& [key, whole_value] : pairs) {
    if (exported.size() == kMaxRuntimeLabels) break;
    if (key.empty() || key.size() > kMaxRuntimeKeyBytes || whole_value.empty()) continue;
    std::string name = prefix + to_label_name(key);
    std::string value = bounded_value(whole_value);
    const size_t size = name.size() + value.size();
    if (bytes + size > kMaxRuntimeLabelBytes) continue;
    const bool is_respelled = !name.ends_with(key);
    if (!exported.emplace(std::move(name), std::move(value)).second) continue;
    bytes += size;
    if (keys != nullptr && is_respelled) keys->push_back(key);
  }
  for (const auto& [name, value] : exported) labels.add(name, value);
}

StringMap allowed_labels(const ContainerState& state, const RuntimeSettings& settings) {
  if (settings.all_labels) return state.labels;
  StringMap allowed;
  for (const std::string& key : settings.labels) {
    if (const auto label = state.labels.find(key); label != state.labels.end()) {
      allowed.insert(*label);
    }
  }
  return allowed;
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
  append_exported(container.labels, "container_env_", allowed_environment(state, settings),
                  &container.keys);
  append_exported(container.labels, kLabelPrefix, allowed_labels(state, settings), &container.keys);
  container.unexported_labels = {};
  if (!settings.all_labels)
    append_exported(container.unexported_labels, kLabelPrefix, state.labels, nullptr);
  return container;
}

std::string_view Container::label(std::string_view key) const {
  const std::string wanted = kLabelPrefix + to_label_name(key);
  const std::string_view exported = labels.find(wanted);
  return exported.empty() ? unexported_labels.find(wanted) : exported;
}

}  // namespace cgmeter
