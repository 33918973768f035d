#include "daemon/api/api_reading.h"

#include <fmt/chrono.h>

#include "base/text.h"

namespace cgmeter {

const LabelSet* ApiSubject::labels(const Family& family) const {
  const std::span<const Sample> samples = reading->samples(family, index);
  return samples.empty() ? nullptr : &reading->labels_of(samples.front());
}

std::vector<ApiFigure> ApiSubject::figures() const {
  std::vector<ApiFigure> figures;
  for (const FamilySamples& each : reading->families()) {
    for (const Sample& sample : reading->samples(*each.family, index))
      figures.push_back({each.family, &reading->labels_of(sample), sample.bits});
  }
  return figures;
}

ApiReading::ApiReading(ReadingPtr previous, ReadingPtr own)
    : reading(std::move(own)), since_previous(std::move(previous), *reading) {
  std::vector<ApiSubject*> by_index(reading->machine());
  for (SubjectIndex i = 0; i < reading->machine(); ++i) {
    const Subject& subject = reading->subjects()[i];
    if (subject.gone) continue;
    auto& [name, cgroup] =
        *cgroups.emplace(to_valid_utf8(subject.identity->id), ApiSubject{reading.get(), i}).first;
    by_index[i] = &cgroup;
    if (subject.parent && by_index[*subject.parent] != nullptr)
      by_index[*subject.parent]->children.push_back(name);
  }
}

const ApiSubject* ApiReading::find(std::string_view name) const {
  const auto found = cgroups.find(name);
  return found == cgroups.end() ? nullptr : &found->second;
}

std::string api_time(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:09}Z", fmt::gmtime(whole.time_since_epoch().count()),
                     std::chrono::nanoseconds(time - whole).count());
}

}  // namespace cgmeter
