#include "daemon/api/snapshot.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/text.h"

namespace cgmeter {

const Snapshot::Figure* Snapshot::Entry::first(const Family& family) const {
  const auto found = std::ranges::find(figures, &family, &Figure::family);
  return found == figures.end() ? nullptr : &*found;
}

std::optional<uint64_t> Snapshot::Entry::value(const Family& family) const {
  const Figure* figure = first(family);
  return figure != nullptr ? std::optional(figure->bits) : std::nullopt;
}

Snapshot::Snapshot(const Reading& reading)
    : time(reading.time()),
      monotonic_time(reading.monotonic_time()),
      label_sets(reading.label_sets()),
      bytes(reading.bytes()) {
  std::vector<Entry*> entries(reading.subjects().size());
  entries[reading.machine()] = &machine;
  for (SubjectIndex i = 0; i < reading.machine(); ++i) {
    const Subject& subject = reading.subjects()[i];
    if (subject.gone) continue;
    auto& [name, entry] =
        *cgroups.emplace(to_valid_utf8(subject.identity->id), Entry{subject.identity}).first;
    entries[i] = &entry;
    if (subject.parent && entries[*subject.parent] != nullptr)
      entries[*subject.parent]->children.push_back(name);
  }
  const auto add = [&](const Family* family, const Sample& sample) {
    if (Entry* entry = entries[sample.subject])
      entry->figures.push_back({family, &label_sets[sample.labels], sample.bits});
  };
  for (const auto& [family, samples] : reading.families()) {
    for (const Sample& sample : samples) add(family, sample);
  }
  for (const Reading::Detail& detail : reading.details()) add(detail.family, detail.sample);
  for (auto& [name, entry] : cgroups) entry.figures.shrink_to_fit();
}

const Snapshot::Entry* Snapshot::find(std::string_view name) const {
  const auto found = cgroups.find(name);
  return found == cgroups.end() ? nullptr : &found->second;
}

std::string api_time(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:09}Z", fmt::gmtime(whole.time_since_epoch().count()),
                     std::chrono::nanoseconds(time - whole).count());
}

}  // namespace cgmeter
