#include "collectors/tree/continuity.h"

#include <algorithm>

namespace cgmeter {
namespace {

/// A series that is missing for longer, such as that of a removed interface, starts anew.
constexpr uint32_t kLongestAbsenceSeconds = 300;
/// A container can rename its interfaces without end.
constexpr size_t kMaxAbsentSeries = 256;

bool needs_continuity(const Family& family) {
  return family.type != Family::gauge && family.unit != Family::real &&
         (family.succession == Family::from_zero || family.succession == Family::from_network);
}

size_t hash_of(std::string_view text) {
  return std::hash<std::string_view>{}(text);
}

}  // namespace

Continuity::Series& Continuity::History::find(size_t key) {
  if (next >= series.size() || series[next].key != key) {
    next = static_cast<size_t>(std::ranges::find(series, key, &Series::key) - series.begin());
    if (next == series.size()) series.push_back({key});
  }
  return series[next++];
}

void Continuity::History::drop_absent(uint32_t now, Coverage coverage) {
  if (coverage == Coverage::none) return;
  const auto is_absent = [&](const Series& each) {
    return each.read_at < now && (each.of_network || coverage == Coverage::all);
  };
  if (std::cmp_greater(std::ranges::count_if(series, is_absent), kMaxAbsentSeries)) {
    std::erase_if(series, [&](const Series& each) { return each.of_network && is_absent(each); });
  }
  std::erase_if(series, [&](const Series& each) {
    return is_absent(each) && each.read_at + kLongestAbsenceSeconds < now;
  });
}

size_t Continuity::History::bytes() const {
  constexpr size_t kOverhead = 128;  // its nodes in the list and the map
  return kOverhead + series.capacity() * sizeof(Series);
}

void Continuity::apply(Reading& reading, std::span<const Cgroup* const> cgroups,
                       Coverage coverage) {
  const auto now = static_cast<uint32_t>(
      std::chrono::floor<std::chrono::seconds>(reading.monotonic_time().time_since_epoch())
          .count());
  trim_waiting();
  std::vector<History*> histories;
  histories.reserve(cgroups.size());
  for (const Cgroup* cgroup : cgroups) histories.push_back(&history_of(*cgroup, now));
  std::vector<size_t> label_hashes;
  label_hashes.reserve(reading.label_sets().size());
  for (const LabelSet& labels : reading.label_sets()) label_hashes.push_back(hash_of(labels.key()));

  for (auto& [family, samples] : reading.edit_families()) {
    if (!needs_continuity(*family)) continue;
    const size_t family_hash = hash_of(family->name);
    for (Sample& sample : samples) {
      if (sample.subject >= histories.size()) continue;  // the machine
      History& history = *histories[sample.subject];
      size_t key = family_hash ^ label_hashes[sample.labels];
      if (family->type == Family::counter) {
        sample.bits = carry_on(history, *family, key, sample.bits, now);
        continue;
      }
      Histogram& histogram = reading.edit_histograms()[sample.bits];
      histogram.sum_ns = carry_on(history, *family, key, histogram.sum_ns, now);
      for (uint64_t& count : histogram.counts)
        count = carry_on(history, *family, ++key, count, now);
    }
  }
  for (size_t i = 0; i < cgroups.size(); ++i) {
    if (!cgroups[i]->removed) histories[i]->drop_absent(now, coverage);
  }
}

uint64_t Continuity::carry_on(History& history, const Family& family, size_t key, uint64_t count,
                              uint32_t now) {
  Series& series = history.find(key);
  series.of_network = family.succession == Family::from_network;
  series.spans_restarts = family.spans_restarts;
  if (count >= series.count) {
    series.served += count - series.count;
  } else if (series.of_network && series.count != kUnknownCount) {
    series.served += count;  // a new interface
  }
  series.count = count;
  series.read_at = now;
  return series.served;
}

void Continuity::forget(const Cgroup& cgroup) {
  if (cgroup.selected && final_counts_.may_have(cgroup)) {  // no reading may have had them
    Reading last({{cgroup.identity}});
    final_counts_.add_to({cgroup, last, 0});
    apply(last, std::array{&cgroup}, Coverage::none);
  }
  auto entry = histories_.extract(&cgroup);
  if (!entry || entry.mapped().series.empty()) return;
  // Kubernetes never reuses an ID, so its totals are worth keeping only if the path is back
  // already.
  if (belongs_to_pod(cgroup) && tree_.find(cgroup.id) == nullptr) return;

  History& history = entry.mapped();
  history.series.shrink_to_fit();
  // One cgroup with very many series must not displace the totals of many others.
  if (history.bytes() > max_waiting_bytes_ / 16) return;
  if (const auto older = waiting_by_labels_.find(history.lasting_labels);
      older != waiting_by_labels_.end()) {
    drop_waiting(older->second);
  }
  history.waiting_since = Clock::now();
  waiting_bytes_ += history.bytes();
  waiting_.push_back(std::move(history));
  waiting_by_labels_[waiting_.back().lasting_labels] = std::prev(waiting_.end());
  trim_waiting();
}

Continuity::History& Continuity::history_of(const Cgroup& cgroup, uint32_t now) {
  History& history = histories_[&cgroup];
  const Identity& identity = *cgroup.identity;
  const size_t labels = hash_of(identity.labels.key());
  if (std::exchange(history.labels, labels) != labels) {
    history.lasting_labels =
        identity.across_restarts ? hash_of(identity.across_restarts->labels.key()) : labels;
    inherit(history, now);
  }
  if (std::exchange(history.old_directories, cgroup.old_directories) != cgroup.old_directories) {
    for (Series& series : history.series) series.count = kUnknownCount;
  }
  history.next = 0;
  return history;
}

void Continuity::inherit(History& heir, uint32_t now) {
  const auto found = waiting_by_labels_.find(heir.lasting_labels);
  if (found == waiting_by_labels_.end()) return;
  for (const Series& earlier : found->second->series) {
    if (found->second->labels != heir.labels && !earlier.spans_restarts) continue;
    Series& series = heir.find(earlier.key);
    if (earlier.of_network && series.served > 0) continue;  // it may be the same traffic
    if (earlier.of_network) series.count = earlier.count;
    series.of_network = earlier.of_network;
    series.spans_restarts = earlier.spans_restarts;
    series.served += earlier.served;
    series.read_at = now;
  }
  drop_waiting(found->second);
}

void Continuity::drop_waiting(std::list<History>::iterator history) {
  waiting_bytes_ -= history->bytes();
  waiting_by_labels_.erase(history->lasting_labels);
  waiting_.erase(history);
}

void Continuity::trim_waiting() {
  const Clock::time_point oldest = Clock::now() - kWaitingTime;
  while (!waiting_.empty() &&
         (waiting_bytes_ > max_waiting_bytes_ || waiting_.front().waiting_since < oldest)) {
    drop_waiting(waiting_.begin());
  }
}

}  // namespace cgmeter
