#include "collectors/bpf/culprits.h"

#include <algorithm>

#include "collectors/bpf/mapped_array.h"

namespace cgmeter {
namespace {

/// A "named" culprit has a series of its own. An unnamed culprit replaces the named culprit with
/// the lowest lasting score only if its own lasting score is over this many times as high. Culprits
/// with similar scores thus don't keep replacing each other.
constexpr uint64_t kLastingLead = 2;
/// An unnamed culprit also replaces that named culprit if its recent score is over this many times
/// the highest recent score of the named culprits.
constexpr double kRecentLead = 1.1;
/// How long a newly named culprit's series is reported as a NewSeries. A scraper with a longer
/// interval may get a first sample that already includes the increase, which rate() then misses.
constexpr std::chrono::minutes kLongestScrapeInterval{5};

/// All amounts are in the unit of the CulpritKind's metric families.
struct Culprit {
  const WorkloadName* name;
  uint64_t total = 0;
  uint64_t increase = 0;
  uint64_t recent = 0;
  uint64_t lasting = 0;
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
  const uint64_t faded_to = read_shared(table.second);
  const uint64_t second = std::max<uint64_t>(
      faded_to, static_cast<uint64_t>(now.time_since_epoch() / std::chrono::seconds(1)));
  const auto faded = [&](__u32& score, uint64_t half_life) {
    return uint64_t{read_shared(score)} >> halvings(faded_to, second, half_life)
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
    culprit->recent += faded(std::span(table.recent)[i], RECENT_HALF_LIFE_SECONDS);
    // A new entry inherits the lasting score of the entry that it replaced, but not the total. So
    // the total caps the score at what this culprit has really caused.
    culprit->lasting +=
        std::min(total, faded(std::span(table.lasting)[i], LASTING_HALF_LIFE_SECONDS));
  }
  return culprits;
}

/// Chooses at most `places` culprits to name. Starts with the first culprits in the order of their
/// names' hashes, which never changes, and replaces a culprit only by a clearly worse culprit.
std::vector<Culprit> choose_culprits(std::vector<Culprit> culprits, const CulpritKind& kind,
                                     size_t places) {
  std::erase_if(culprits, [&](const Culprit& each) {
    return places == 0 || each.lasting == 0 || each.total < kind.least_to_name;
  });
  if (culprits.size() <= places) return culprits;
  std::ranges::sort(culprits, {}, [](const Culprit& each) { return each.name->hash; });
  const std::span<Culprit> named = std::span(culprits).first(places);
  const std::span<Culprit> others = std::span(culprits).subspan(places);
  const auto least_named = [&] { return std::ranges::min_element(named, {}, &Culprit::lasting); };
  for (;;) {
    const auto worst = std::ranges::max_element(others, {}, &Culprit::lasting);
    if (worst->lasting <= kLastingLead * least_named()->lasting) break;
    std::iter_swap(worst, least_named());
  }
  const auto worst_now = std::ranges::max_element(others, {}, &Culprit::recent);
  const auto to_beat = static_cast<double>(std::ranges::max(named, {}, &Culprit::recent).recent);
  if (worst_now->recent >= kind.least_to_name_at_once &&
      static_cast<double>(worst_now->recent) > kRecentLead * to_beat)
    std::iter_swap(worst_now, least_named());
  culprits.resize(places);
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
    labels.add_valid("entry",
                     fmt::format("{}.{}", seen.back(), std::ranges::count(seen, seen.back())));
    victim.add(*kind.all, total_in(entry, kind), labels);
  }
}

void CulpritSeries::add_samples(const CulpritKind& kind, culprit_table& table,
                                const FindWorkload& find, uint64_t whole, size_t places,
                                const CgroupSamples& victim) {
  static const LabelSet kOther{{"neighbor", "other"}};
  const Clock::time_point now = victim.reading.monotonic_time();
  const std::vector<Named> named_before = std::exchange(named_, {});
  for (const Culprit& culprit :
       choose_culprits(read_culprits(kind, table, find, now, entries_), kind, places)) {
    const auto before = std::ranges::find(named_before, culprit.name->hash, &Named::name_hash);
    Named& named = named_.emplace_back(
        before != named_before.end() ? *before : Named{culprit.name->hash, now});
    named.increase += culprit.increase;
    served_ += culprit.increase;
    const LabelSet labels = culprit_labels(*culprit.name);
    victim.add(*kind.named, culprit.increase, labels);
    if (now - named.since < kLongestScrapeInterval)
      victim.reading.add_new_series(*kind.named, victim.subject, labels, named.increase,
                                    named.since);
  }
  // The table may already include amounts that `whole` lacks. "other" then gains nothing until
  // `whole` has caught up.
  const uint64_t rest = whole - std::min(whole, served_);
  served_ += rest;
  victim.add(*kind.named, rest, kOther);
}

}  // namespace cgmeter
