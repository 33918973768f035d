#include "collectors/tree/final_counts.h"

#include <algorithm>

namespace cgmeter {
namespace {

constexpr std::string_view kCgroupEvents = "cgroup.events";

}  // namespace

void FinalCounts::use(std::unique_ptr<RemovalSource> source) {
  source_ = std::move(source);
  reads_files_ = !source_->is_complete();
}

size_t FinalCounts::lingering_bytes(const Cgroup& cgroup) const {
  constexpr size_t kSampleBytes = sizeof(Kept) + 96;  // with its copies in readings and Continuity
  const auto found = kept_.find(&cgroup);
  if (found == kept_.end()) return 0;
  size_t bytes = 0;
  for (const Kept& sample : found->second) bytes += kSampleBytes + sample.labels.key().size();
  return bytes;
}

void FinalCounts::add_to(const CgroupSamples& samples,
                         const std::vector<const Collector*>& skipped) const {
  for (Collector* keeper : keepers_) {
    if (std::ranges::count(skipped, keeper) == 0) keeper->collect_kept(samples);
  }
  const auto found = kept_.find(&samples.cgroup);
  if (found == kept_.end()) return;
  for (const auto& [collector, family, labels, value] : found->second) {
    if (std::ranges::count(skipped, collector) == 0) samples.add(*family, value, labels);
  }
}

void FinalCounts::added(const Cgroup& cgroup) {
  if (reads_files_ && cgroup.selected && !cgroup.is_root()) {
    context_.tree.subscribe(cgroup, Controller::unified, kCgroupEvents);
  }
}

void FinalCounts::changed(const Cgroup& cgroup, std::string_view file) {
  if (!reads_files_) return;
  if (file.empty()) {
    added(cgroup);
    // A signal may have been lost.
    if (kept_.contains(&cgroup) && populated(cgroup) > 0U) kept_.erase(&cgroup);
  } else if (file == kCgroupEvents) {
    kept_.erase(&cgroup);  // it has run again since
    if (cgroup.selected && populated(cgroup) == 0U) keep(cgroup, &Collector::collect_final);
  }
}

void FinalCounts::removed(const Cgroup& cgroup) {
  if (!source_) return;
  const auto counts = source_->take(cgroup);
  if (!counts || !owner_of(cgroup).selected) return;
  keep(cgroup, [&](Collector& collector, const CgroupSamples& samples) {
    collector.collect_removed(samples, *counts);
  });
}

Number FinalCounts::populated(const Cgroup& cgroup) {
  constexpr std::array<std::string_view, 1> kKey{"populated"};
  std::array<Number, 1> value;
  values_.once(cgroup, Controller::unified, kCgroupEvents,
               [&](std::string_view text) { return parse_keyed(text, kKey, value); });
  return value[0];
}

void FinalCounts::keep(const Cgroup& cgroup,
                       const std::function<void(Collector&, const CgroupSamples&)>& collect) {
  std::vector<Kept> kept;
  context_.faults.run("final counts", [&] {
    for (Collector* collector : collectors_) {
      Reading reading({{cgroup.identity}});
      collect(*collector, {cgroup, reading, 0});
      for (const auto& [family, samples] : reading.families()) {
        if (kept.size() + samples.size() > kMaxSamples) continue;
        for (const Sample& sample : samples)
          kept.push_back({collector, family, reading.label_sets()[sample.labels], sample.bits});
      }
    }
  });
  if (const auto earlier = kept_.extract(&cgroup)) {
    for (const Kept& sample : earlier.mapped()) {
      const auto replaces = [&](const Kept& other) {
        return other.family == sample.family && other.labels == sample.labels;
      };
      if (kept.size() < kMaxSamples && std::ranges::none_of(kept, replaces)) kept.push_back(sample);
    }
  }
  kept.shrink_to_fit();
  if (!kept.empty()) kept_[&cgroup] = std::move(kept);
}

}  // namespace cgmeter
