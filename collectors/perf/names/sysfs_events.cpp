#include "collectors/perf/names/sysfs_events.h"

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr std::array<std::string_view, 3> kConfigWords{"config", "config1", "config2"};

std::vector<std::string> names_in(const std::string& directory) {
  return list_directory(directory).or_absent().value_or(std::vector<std::string>());
}

std::optional<std::string> sysfs_event_terms(const Pmu& pmu, std::string_view name) {
  for (const std::string& event : sysfs_event_names(pmu)) {
    if (to_lower(event) == to_lower(name)) return read_line(pmu.directory + "/events/" + event);
  }
  return std::nullopt;
}

/// A format such as "config:0-7,32-35" lists where the bits of the value go, lowest first.
void set_field(const Pmu& pmu, const std::string& field, uint64_t value, Encoding& encoding) {
  const bool whole_word = std::count(kConfigWords.begin(), kConfigWords.end(), field) > 0;
  std::vector<std::string> known = names_in(pmu.directory + "/format");
  if (!whole_word && std::find(known.begin(), known.end(), field) == known.end()) {
    for (std::string& event : sysfs_event_names(pmu)) known.push_back(std::move(event));
    throw HostLacks(fmt::format("{} has no event or term '{}'", pmu.name, field),
                    did_you_mean(field, known));
  }
  const std::string format =
      whole_word ? field + ":0-63" : read_line(pmu.directory + "/format/" + field).value_or("");
  const auto [word, ranges] = split_once(format, ':');
  const auto* index = std::find(kConfigWords.begin(), kConfigWords.end(), word);
  const auto bits = parse_range_list(ranges);
  if (index == kConfigWords.end() || !bits || bits->empty() || bits->back() > 63) {
    throw HostLacks(
        fmt::format("the format '{}' of the term '{}' is not supported", format, field));
  }
  if (bits->size() < 64 && value >> bits->size() != 0) {
    throw HostLacks(fmt::format("{}={:#x} does not fit its {} bits", field, value, bits->size()));
  }
  uint64_t& config = encoding.config.at(static_cast<size_t>(index - kConfigWords.begin()));
  for (const int bit : *bits) {
    config = (config & ~(uint64_t{1} << bit)) | (value & 1U) << bit;
    value >>= 1U;
  }
}

}  // namespace

std::vector<std::string> sysfs_event_names(const Pmu& pmu) {
  std::vector<std::string> names = names_in(pmu.directory + "/events");
  // NAME.scale, NAME.unit and the like describe the event NAME.
  std::erase_if(names, [](const std::string& name) { return name.find('.') != std::string::npos; });
  return names;
}

bool has_sysfs_event(const Pmu& pmu, std::string_view name) {
  return sysfs_event_terms(pmu, name).has_value();
}

Encoding encode_terms(const Pmu& pmu, const std::vector<EventSpec::Term>& terms) {
  Encoding encoding{pmu.name, pmu.kind, pmu.type};
  for (const EventSpec::Term& term : terms) {
    const auto definition = term.value ? std::nullopt : sysfs_event_terms(pmu, term.key);
    if (!definition) {
      set_field(pmu, term.key, term.value.value_or(1), encoding);
      continue;
    }
    for (const std::string& part : split_list(*definition)) {
      const auto [field, text] = split_once(part, '=');
      const std::string key(field);
      if (std::ranges::count(terms, key, &EventSpec::Term::key) > 0) continue;
      const auto value = text.empty() ? 1 : parse_unsigned_any_base(text);
      if (!value) throw HostLacks(fmt::format("'{}' needs a value for '{}'", term.key, key));
      set_field(pmu, key, *value, encoding);
    }
  }
  return encoding;
}

}  // namespace cgmeter
