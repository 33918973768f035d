#include "collectors/tree/continuity.h"

#include <algorithm>
#include <utility>

namespace cgmeter {
namespace {

/// A series that is missing for longer than this, such as the series of a removed network
/// interface, loses its stored total.
constexpr uint32_t kLongestAbsenceSeconds = 300;
/// Limits the absent series that are stored for one cgroup. Otherwise their number could grow
/// without bound: a container can keep renaming its network interfaces, and can keep being delayed
/// by new culprit workloads, each of which is a new series.
constexpr size_t kMaxAbsentSeries = 256;

bool needs_continuity(const Family& family) {
  return family.type != Family::gauge && family.unit != Family::real &&
         family.carry_over != Family::not_carried;
}

size_t hash_of(std::string_view text) {
  return std::hash<std::string_view>{}(text);
}

uint32_t whole_seconds(Clock::time_point time) {
  return static_cast<uint32_t>(
      std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count());
}

Continuity::Key continuity_key(const Identity& identity) {
  const size_t labels = hash_of(identity.labels.key());
  return {labels,
          identity.across_restarts ? hash_of(identity.across_restarts->labels.key()) : labels};
}

Origin own_origin(const Cgroup& cgroup) {
  auto created = cgroup.created;
  // The directory's timestamp may be the time of its first lookup, long after the cgroup began to
  // count. So an old directory's timestamp is not used.
  if (cgroup.found_at_start || cgroup.old_directories > 0)
    created = cgroup.container ? cgroup.container->started : std::nullopt;
  if (!created) return {cgroup.instance};
  return {cgroup.instance, std::chrono::floor<std::chrono::seconds>(*created)};
}

}  // namespace

Continuity::Series& Continuity::Totals::find(size_t series_key, uint16_t family,
                                             size_t among_first) {
  if (next >= series.size() || series[next].key != series_key) {
    const auto searched = std::span(series).first(std::min(among_first, series.size()));
    const auto found = std::ranges::find(searched, series_key, &Series::key);
    next = found != searched.end() ? static_cast<size_t>(found - searched.begin()) : series.size();
    if (next == series.size()) series.push_back({.key = series_key, .family = family});
  }
  return series[next++];
}

size_t Continuity::Waiting::bytes() const {
  constexpr size_t kNodeBytes = 96;  // overhead of the list and map nodes
  return sizeof(Waiting) + kNodeBytes + path.size() + totals.series.capacity() * sizeof(Series);
}

void Continuity::apply(Reading& reading, std::span<const Cgroup* const> cgroups) {
  const uint32_t now = whole_seconds(reading.monotonic_time());
  trim_waiting();
  std::vector<Totals*> all;
  all.reserve(cgroups.size());
  for (const Cgroup* cgroup : cgroups) all.push_back(&totals_of(*cgroup, now));
  continue_samples(reading, all, now);
  for (const FamilySamples& each : reading.families()) {
    if (needs_continuity(*each.family)) families_[index_of(*each.family)].read_at = now;
  }
  for (SubjectIndex i = 0; i < cgroups.size(); ++i) {
    reading.edit_subject(i).origin = all[i]->origin;
    reading.edit_subject(i).origin_across_restarts = all[i]->origin_across_restarts;
    if (!cgroups[i]->removed) drop_absent_series(*all[i]);
  }
}

void Continuity::retire(const Cgroup& cgroup, Reading& last) {
  if (!key_for_successor(cgroup) || (!cgroup.selected && !living_.contains(&cgroup))) return;
  const uint32_t now = whole_seconds(last.monotonic_time());
  Totals& totals = totals_of(cgroup, now);
  continue_samples(last, std::array{&totals}, now);
  add_waiting({std::move(totals), cgroup.id});
  trim_waiting();
}

std::optional<Continuity::Key> Continuity::key_for_successor(const Cgroup& cgroup) const {
  // Kubernetes never reuses a pod or container ID, so the totals of a pod's cgroups are useful only
  // if the same path has already been recreated.
  if (max_waiting_bytes_ == 0 || (belongs_to_pod(cgroup) && tree_.find(cgroup.id) == nullptr))
    return std::nullopt;
  return continuity_key(*cgroup.identity);
}

void Continuity::carry_over(const Key& key, const Reading& counts) {
  const auto found = waiting_by_labels_.find(key.labels_across_restarts);
  const bool is_waiting = found != waiting_by_labels_.end();
  if (is_waiting && found->second->totals.key != key) return;  // a later restart has ended already
  Waiting waiting = is_waiting ? take_waiting(found->second) : Waiting{{key}};
  const size_t known = waiting.totals.series.size();
  for (const auto& [family, samples] : counts.families()) {
    if (family->carry_over != Family::monotonic) continue;
    const uint16_t index = index_of(*family);
    for (const Sample& sample : samples) {
      const size_t series_key = hash_of(family->name) ^ hash_of(counts.labels_of(sample).key());
      waiting.totals.find(series_key, index, known).served += sample.bits;
    }
  }
  add_waiting(std::move(waiting));
}

bool Continuity::has_total(const Cgroup& cgroup, const Family& family) const {
  const auto has_one = [&](const Totals& totals) {
    return std::ranges::any_of(totals.series, [&](const Series& series) {
      return series.served > 0 && families_[series.family].family == &family;
    });
  };
  const auto own = living_.find(&cgroup);
  if (own != living_.end() && has_one(own->second)) return true;
  const auto waiting =
      waiting_by_labels_.find(continuity_key(*cgroup.identity).labels_across_restarts);
  return waiting != waiting_by_labels_.end() && has_one(waiting->second->totals);
}

Continuity::Totals& Continuity::totals_of(const Cgroup& cgroup, uint32_t now) {
  Totals& totals = living_[&cgroup];
  totals.key = continuity_key(*cgroup.identity);
  // Recomputed at each reading, because a container's start time is known only once the container
  // has been found in its runtime's state. An Origin from a predecessor is kept.
  for (Origin* origin : {&totals.origin, &totals.origin_across_restarts}) {
    if (origin->instance == 0 || origin->instance == cgroup.instance) *origin = own_origin(cgroup);
  }
  take_over_waiting(totals, now);
  if (std::exchange(totals.old_directories, cgroup.old_directories) != cgroup.old_directories) {
    for (Series& series : totals.series) series.count = kUnknownCount;
  }
  totals.next = 0;
  return totals;
}

void Continuity::continue_samples(Reading& reading, std::span<Totals* const> totals, uint32_t now) {
  std::vector<size_t> label_hashes;
  label_hashes.reserve(reading.label_sets().size());
  for (const LabelSet& labels : reading.label_sets()) label_hashes.push_back(hash_of(labels.key()));

  for (auto& [family, samples] : reading.edit_families()) {
    if (!needs_continuity(*family)) continue;
    const size_t family_hash = hash_of(family->name);
    const uint16_t index = index_of(*family);
    for (Sample& sample : samples) {
      if (sample.subject >= totals.size()) continue;  // the machine
      Totals& own = *totals[sample.subject];
      // Perf can have thousands of series for each cgroup, so monotonic series are stored only for
      // a cgroup that has a predecessor.
      if (family->carry_over == Family::monotonic && !own.has_predecessor) continue;
      size_t key = family_hash ^ label_hashes[sample.labels];
      if (family->type == Family::counter) {
        const uint64_t count = sample.bits;
        sample.bits = next_value(own.find(key, index), *family, count, now);
        if (family->carry_over == Family::from_zero && count < sample.bits)
          reading.set_own_count(*family, sample, count);
        continue;
      }
      Histogram& histogram = reading.edit_histograms()[sample.bits];
      histogram.sum_ns = next_value(own.find(key, index), *family, histogram.sum_ns, now);
      for (uint64_t& count : histogram.counts)
        count = next_value(own.find(++key, index), *family, count, now);
    }
  }
}

uint64_t Continuity::next_value(Series& series, const Family& family, uint64_t count,
                                uint32_t now) {
  series.read_at = now;
  if (family.carry_over == Family::monotonic) return series.served + count;
  if (family.carry_over == Family::increments) return series.served += count;
  if (count >= series.count) {
    series.served += count - series.count;
  } else if (family.carry_over == Family::from_network && series.count != kUnknownCount) {
    series.served += count;  // a new interface has the same name
  }
  series.count = count;
  return series.served;
}

void Continuity::take_over_waiting(Totals& successor, uint32_t now) {
  const auto found = waiting_by_labels_.find(successor.key.labels_across_restarts);
  if (found == waiting_by_labels_.end()) return;
  const Totals earlier = take_waiting(found->second).totals;
  const bool has_same_labels = earlier.key == successor.key;
  if (earlier.origin.instance != 0) {  // 0 if only carry_over() has filled the entry
    if (has_same_labels) successor.origin = earlier.origin;
    successor.origin_across_restarts = earlier.origin_across_restarts;
  }
  successor.has_predecessor |= has_same_labels;
  const size_t known = successor.series.size();
  for (const Series& carried : earlier.series) {
    const Family& family = *families_[carried.family].family;
    if (!has_same_labels && !family.spans_restarts) continue;
    Series& series = successor.find(carried.key, carried.family, known);
    if (family.carry_over == Family::from_network) {
      if (series.served > 0) continue;  // both cgroups may have counted the same traffic
      series.count = carried.count;
    }
    series.served += carried.served;
    series.read_at = now;
  }
}

// A series counts as absent only if a later reading had the series' family without the series. A
// scrape with collect[] may omit a whole family that a less frequent scrape collects.
void Continuity::drop_absent_series(Totals& totals) const {
  const auto absent_seconds = [&](const Series& series) {
    const auto& [family, read_at] = families_[series.family];
    return family->carry_over == Family::monotonic ? 0
                                                   : read_at - std::min(read_at, series.read_at);
  };
  const auto is_absent = [&](const Series& series) { return absent_seconds(series) > 0; };
  const auto absent = static_cast<size_t>(std::ranges::count_if(totals.series, is_absent));
  if (absent == 0) return;
  std::erase_if(totals.series, [&](const Series& series) {
    const Family::CarryOver kind = families_[series.family].family->carry_over;
    const bool is_unbounded = kind == Family::from_network || kind == Family::increments;
    return absent_seconds(series) >
           (absent > kMaxAbsentSeries && is_unbounded ? 0 : kLongestAbsenceSeconds);
  });
}

uint16_t Continuity::index_of(const Family& family) {
  auto found = std::ranges::find(families_, &family, &KnownFamily::family);
  if (found == families_.end()) found = families_.insert(found, {&family});
  return static_cast<uint16_t>(found - families_.begin());
}

void Continuity::add_waiting(Waiting waiting) {
  waiting.totals.series.shrink_to_fit();
  // One cgroup with very many series must not displace the totals of many others.
  if (waiting.bytes() > max_waiting_bytes_ / 8) return;
  waiting.since = Clock::now();
  waiting_bytes_ += waiting.bytes();
  const size_t key = waiting.totals.key.labels_across_restarts;
  waiting_by_labels_[key] = waiting_.insert(waiting_.end(), std::move(waiting));
}

Continuity::Waiting Continuity::take_waiting(std::list<Waiting>::iterator waiting) {
  waiting_bytes_ -= waiting->bytes();
  waiting_by_labels_.erase(waiting->totals.key.labels_across_restarts);
  Waiting taken = std::move(*waiting);
  waiting_.erase(waiting);
  return taken;
}

// Drops the totals that are too old, and then the oldest totals beyond the memory limit. The totals
// of a path that has been recreated are spared, because the next reading will continue them. Spared
// totals count as the new cgroup's memory, so waiting_bytes_ may reach twice max_waiting_bytes_.
void Continuity::trim_waiting() {
  constexpr int kMaxSparedInOneCall = 16;
  const Clock::time_point oldest = Clock::now() - kWaitingTime;
  while (!waiting_.empty() && waiting_.front().since < oldest) take_waiting(waiting_.begin());
  for (int spared = 0; waiting_bytes_ > max_waiting_bytes_ && spared < kMaxSparedInOneCall;) {
    Waiting waiting = take_waiting(waiting_.begin());
    const bool is_recreated = !waiting.path.empty() && tree_.find(waiting.path) != nullptr;
    if (!is_recreated || waiting_bytes_ > 2 * max_waiting_bytes_) continue;
    add_waiting(std::move(waiting));
    ++spared;
  }
}

}  // namespace cgmeter
