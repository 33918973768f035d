#include "collectors/tree/final_counts.h"

#include <algorithm>

namespace cgmeter {
namespace {

constexpr std::string_view kCgroupEvents = "cgroup.events";

}  // namespace

size_t FinalCounts::lingering_bytes(const Cgroup& cgroup) const {
  constexpr size_t kSampleBytes =
      sizeof(Stored) + 96;  // with its copies in readings and Continuity
  const auto found = stored_.find(&cgroup);
  if (found == stored_.end()) return 0;
  size_t bytes = 0;
  for (const Stored& sample : found->second) bytes += kSampleBytes + sample.labels.key().size();
  return bytes;
}

void FinalCounts::add_samples(Collector& collector, const CgroupSamples& samples) const {
  if (collector.holds_last_counts()) return collector.collect_last(samples);
  const auto found = stored_.find(&samples.cgroup);
  if (found == stored_.end()) return;
  for (const auto& [source, family, labels, value] : found->second) {
    if (source == &collector) samples.add(*family, value, labels);
  }
}

void FinalCounts::add_all_samples(const CgroupSamples& samples) const {
  for (Collector* collector : collectors_) add_samples(*collector, samples);
}

void FinalCounts::added(const Cgroup& cgroup) {
  if (collects_when_empty_ && cgroup.selected && !cgroup.is_root()) {
    context_.tree.subscribe(cgroup, Controller::unified, kCgroupEvents);
  }
}

void FinalCounts::changed(const Cgroup& cgroup, std::string_view file) {
  if (!collects_when_empty_) return;
  if (file.empty()) {
    added(cgroup);
    // A notification of cgroup.events may have been lost, so check whether tasks have returned.
    if (stored_.contains(&cgroup) && populated(cgroup) > 0U) stored_.erase(&cgroup);
  } else if (file == kCgroupEvents) {
    stored_.erase(&cgroup);  // tasks have run in the cgroup since the samples were stored
    if (cgroup.selected && populated(cgroup) == 0U) store_last_samples(cgroup);
  }
}

void FinalCounts::removed(const Cgroup& cgroup) {
  if (fetch_record_ && fetch_record_(cgroup) && owner_of(cgroup).selected)
    store_last_samples(cgroup);
}

Number FinalCounts::populated(const Cgroup& cgroup) {
  constexpr std::array<std::string_view, 1> kKey{"populated"};
  std::array<Number, 1> value;
  values_.once(cgroup, Controller::unified, kCgroupEvents,
               [&](std::string_view text) { return parse_keyed(text, kKey, value); });
  return value[0];
}

void FinalCounts::store_last_samples(const Cgroup& cgroup) {
  std::vector<Stored> stored;
  context_.faults.run("final counts", [&] {
    for (Collector* collector : collectors_) {
      if (collector->holds_last_counts()) continue;
      Reading reading({{cgroup.identity}});
      collector->collect_last({cgroup, reading, 0});
      for (const auto& [family, samples] : reading.families()) {
        if (stored.size() + samples.size() > kMaxSamples) continue;
        for (const Sample& sample : samples)
          stored.push_back({collector, family, reading.label_sets()[sample.labels], sample.bits});
      }
    }
  });
  if (const auto earlier = stored_.extract(&cgroup)) {
    for (const Stored& sample : earlier.mapped()) {
      const auto replaces = [&](const Stored& other) {
        return other.family == sample.family && other.labels == sample.labels;
      };
      if (stored.size() < kMaxSamples && std::ranges::none_of(stored, replaces))
        stored.push_back(sample);
    }
  }
  stored.shrink_to_fit();
  if (!stored.empty()) stored_[&cgroup] = std::move(stored);
}

}  // namespace cgmeter
