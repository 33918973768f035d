#include "collectors/bpf/culprits.h"

#include <fmt/core.h>

#include <algorithm>

#include "collectors/bpf/mapped_array.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

/// A "named" culprit has a series of its own. An unnamed culprit replaces the named culprit with
/// the lowest long_term score only if its own long-term score is over this many times as high.
/// Culprits with similar scores thus don't keep replacing each other.
constexpr uint64_t kLongTermLead = 2;
/// An unnamed culprit also replaces that named culprit if its recent score is over this many times
/// the highest recent score of the named culprits.
constexpr double kRecentLead = 1.1;
/// How long readings report a SeriesPeriod after its beginning, and after its end. A scraper may
/// need two scrapes to get the period's increase, so this serves intervals of up to five minutes.
constexpr std::chrono::minutes kPeriodRetention{10};
/// The most periods that are kept for one victim's table.
constexpr size_t kMaxPeriods = 32;

/// All amounts are in the unit of the CulpritKind's metric families.
struct Culprit {
  const WorkloadName* name;
  uint64_t total = 0;
  uint64_t increase = 0;
  uint64_t recent = 0;
  uint64_t long_term = 0;
};

WorkloadId culprit_in(uint64_t entry) {
  return static_cast<WorkloadId>(entry % (1U << WORKLOAD_ID_BITS));
}

uint64_t total_in(uint64_t entry, const CulpritKind& kind) {
  return entry >> WORKLOAD_ID_BITS << kind.unit_bits;
}

LabelSet culprit_labels(const WorkloadName& name) {
  return {{"neighbor", name.identity->workload}, {"neighbor_id", name.identity->id}};
}

/// Reads the table, and merges the entries that have the same workload name, as the entries of a
/// restarted container do. `entries` holds the table's entries at the previous call, and is
/// updated.
std::vector<Culprit> read_culprits(const CulpritKind& kind, culprit_table& table,
                                   const FindWorkload& find, Clock::time_point now,
                                   std::array<uint64_t, CULPRITS>& entries) {
  const uint64_t decayed_to = read_shared(table.second);
  const uint64_t second = std::max<uint64_t>(
      decayed_to, static_cast<uint64_t>(now.time_since_epoch() / std::chrono::seconds(1)));
  const auto decayed = [&](__u32& score, uint64_t half_life) {
    return uint64_t{read_shared(score)} >> halvings(decayed_to, second, half_life)
                                               << (SCORE_UNIT_BITS + kind.unit_bits);
  };
  std::vector<Culprit> culprits;
  for (size_t i = 0; i < CULPRITS; ++i) {
    const uint64_t entry = read_shared(std::span(table.entries)[i]);
    const uint64_t before = std::exchange(entries[i], entry);
    const WorkloadName* name = entry != 0 ? find(culprit_in(entry)) : nullptr;
    if (name == nullptr) continue;
    auto culprit = std::ranges::find(culprits, name->hash,
                                     [](const Culprit& each) { return each.name->hash; });
    if (culprit == culprits.end()) culprit = culprits.insert(culprit, {name});
    const uint64_t total = total_in(entry, kind);
    const bool continues = culprit_in(before) == culprit_in(entry) && before <= entry;
    culprit->total += total;
    culprit->increase += total - (continues ? total_in(before, kind) : 0);
    culprit->recent += decayed(std::span(table.recent)[i], RECENT_HALF_LIFE_SECONDS);
    // A new entry inherits the long-term score of the entry that it replaced, but not the total. So
    // the total caps the score at what this culprit has really caused.
    culprit->long_term +=
        std::min(total, decayed(std::span(table.long_term)[i], LONG_TERM_HALF_LIFE_SECONDS));
  }
  return culprits;
}

/// Chooses at most `max_named` culprits to name. Starts with the first culprits in the order of
/// their names' hashes, which never changes, and replaces a culprit only by a clearly worse
/// culprit.
std::vector<Culprit> choose_culprits(std::vector<Culprit> culprits, const CulpritKind& kind,
                                     size_t max_named) {
  std::erase_if(culprits, [&](const Culprit& each) {
    return max_named == 0 || each.long_term == 0 || each.total < kind.min_total;
  });
  if (culprits.size() <= max_named) return culprits;
  std::ranges::sort(culprits, {}, [](const Culprit& each) { return each.name->hash; });
  const std::span<Culprit> named = std::span(culprits).first(max_named);
  const std::span<Culprit> others = std::span(culprits).subspan(max_named);
  const auto least_named = [&] { return std::ranges::min_element(named, {}, &Culprit::long_term); };
  for (;;) {
    const auto worst = std::ranges::max_element(others, {}, &Culprit::long_term);
    if (worst->long_term <= kLongTermLead * least_named()->long_term) break;
    std::iter_swap(worst, least_named());
  }
  const auto worst_now = std::ranges::max_element(others, {}, &Culprit::recent);
  const auto to_beat = static_cast<double>(std::ranges::max(named, {}, &Culprit::recent).recent);
  if (worst_now->recent >= kind.min_recent_score &&
      static_cast<double>(worst_now->recent) > kRecentLead * to_beat)
    std::iter_swap(worst_now, least_named());
  culprits.resize(max_named);
  return culprits;
}

}  // namespace

// Entries are not merged here: a sum would fall when one of its entries is replaced.
void add_all_culprits(const CulpritKind& kind, culprit_table& table, const FindWorkload& find,
                      const CgroupSamples& victim) {
  std::vector<WorkloadId> seen;
  for (__u64& shared : table.entries) {
    const uint64_t entry = read_shared(shared);
    const WorkloadName* name = entry != 0 ? find(culprit_in(entry)) : nullptr;
    if (name == nullptr) continue;
    seen.push_back(culprit_in(entry));
    LabelSet labels = culprit_labels(*name);
    labels.add_valid(kCulpritEntryLabel,
                     fmt::format("{}.{}", seen.back(), std::ranges::count(seen, seen.back())));
    victim.add(*kind.all, total_in(entry, kind), labels);
  }
}

void CulpritSeries::add_samples(const CulpritKind& kind, culprit_table& table,
                                const FindWorkload& find, uint64_t whole, size_t max_named,
                                const CgroupSamples& victim) {
  static const LabelSet kOther{{"neighbor", "other"}};
  const Clock::time_point now = victim.reading.monotonic_time();
  std::vector<Named> earlier = std::exchange(named_, {});
  for (const Culprit& culprit :
       choose_culprits(read_culprits(kind, table, find, now, entries_), kind, max_named)) {
    SeriesPeriod period{.since = now};
    const auto before = std::ranges::find_if(earlier, [&](const Named& each) {
      return each.name.hash == culprit.name->hash && !each.period.until;
    });
    if (before != earlier.end()) {
      period = before->period;
      earlier.erase(before);
    }
    period.increase += culprit.increase;
    if (culprit.increase > 0) period.last_increase_at = now;
    named_.push_back({*culprit.name, period});
    reported_total_ += culprit.increase;
    victim.add(*kind.named, culprit.increase, culprit_labels(*culprit.name));
  }
  keep_ended_periods(kind, std::move(earlier), victim);
  for (const auto& [name, period] : named_) {
    if (now - period.until.value_or(period.since) < kPeriodRetention)
      victim.reading.add_period(*kind.named, victim.subject, culprit_labels(name), period);
  }
  // The table may already include amounts that `whole` lacks. "other" then gains nothing until
  // `whole` has caught up.
  const uint64_t rest = whole - std::min(whole, reported_total_);
  reported_total_ += rest;
  victim.add(*kind.named, rest, kOther);
}

// Another scraper may have yet to get the increase of a period that has ended.
void CulpritSeries::keep_ended_periods(const CulpritKind& kind, std::vector<Named> ended,
                                       const CgroupSamples& victim) {
  const Clock::time_point now = victim.reading.monotonic_time();
  for (Named& named : ended) {
    named.period.until = named.period.until.value_or(now);
    if (named.period.increase == 0 || now - *named.period.until >= kPeriodRetention ||
        named_.size() >= kMaxPeriods)
      continue;
    const bool has_sample = std::ranges::any_of(
        named_, [&](const Named& each) { return each.name.hash == named.name.hash; });
    if (!has_sample) victim.add(*kind.named, 0, culprit_labels(named.name));
    named_.push_back(std::move(named));
  }
}

CulpritSamples::CulpritSamples(const CulpritKind& kind, const CollectorContext& context,
                               const WorkloadIds& ids)
    : kind_(kind),
      settings_(context.settings.sched),
      find_([&ids](WorkloadId id) { return ids.name_of(id); }),
      victims_(context.observers, Until::forgotten) {}

void CulpritSamples::add(const CgroupSamples& victim, WorkloadId id, culprit_table& table,
                         uint64_t whole, size_t max_named) {
  if (victim.reading.purpose() == Reading::Purpose::scrape) {
    Victim& known = victims_[&victim.cgroup];
    if (known.id != id) known = {id};
    known.series.add_samples(kind_, table, find_, whole, max_named, victim);
  } else if (settings_.neighbors > 0) {
    add_all_culprits(kind_, table, find_, victim);
  }
}

}  // namespace cgmeter
