#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "metrics/event_counts.h"
#include "metrics/family.h"
#include "metrics/histogram.h"
#include "metrics/subject.h"

namespace cgmeter {

struct Sample {
  SubjectIndex subject;
  uint32_t labels;  ///< labels added to the subject's: an index into Reading::label_sets()
  uint64_t bits;    ///< see Family::Unit; for a histogram, an index into Reading::histograms()
};

struct FamilySamples {
  const Family* family;
  std::vector<Sample> samples;
};

/// A period in which a series was among the few that its family exports for a cgroup, such as the
/// period in which a culprit was named. Exposition uses the recent periods to give every scraper
/// the series' whole increase.
struct SeriesPeriod {
  Clock::time_point since;
  /// Unset while the period lasts. If all of a series' periods have ended, its sample is only for
  /// the scrapers that have not had their increases.
  std::optional<Clock::time_point> until;
  uint64_t increase = 0;  ///< what the series has gained in the period
  Clock::time_point last_increase_at;
};

/// A series, by its family, its subject and its Sample::labels.
using SeriesKey = std::tuple<const Family*, SubjectIndex, uint32_t>;

/// What a consumer must know of the host to interpret the samples.
struct HostFacts {
  std::chrono::system_clock::time_point daemon_start;
  uint64_t page_bytes = 0;
  /// Only v2 has memory.high, and only there do the hits of a limit include the descendants' hits.
  bool memory_is_v2 = false;
  bool cpu_is_v2 = false;
  bool io_is_v2 = false;           ///< only on v2 does an I/O limit apply to writeback
  std::vector<Error> blind_spots;  ///< sentences on what the collectors can't measure here
  bool lacks_workloads = false;    ///< if set, some workloads are missing, so no suspects are named
  bool collector_failed = false;   ///< if set, a series may be absent because it could not be read
};

/// A snapshot of all samples at one moment, independent of any wire format. Collectors fill a
/// Reading, and after finish() threads share it read-only.
class Reading {
 public:
  enum class Purpose {
    scrape,    ///< for /metrics: a few culprits by name, and no family with Family::detail_of
    analysis,  ///< for verdicts and rates: every culprit, and the details
    api,       ///< for the REST API: as `analysis`, and the details that cost a read of their own
  };

  /// Each element of `cgroups` keeps its index as its SubjectIndex. The constructor sets each
  /// Subject::parent, and appends a subject for the machine.
  explicit Reading(std::vector<Subject> cgroups = {}, Purpose purpose = Purpose::scrape,
                   Clock::time_point monotonic_time = Clock::now());

  void add(const Family& family, SubjectIndex subject, uint64_t value, const LabelSet& labels = {});
  /// For Family::real. A value that is not finite is left out.
  void add_real(const Family& family, SubjectIndex subject, double value,
                const LabelSet& labels = {});
  void add_histogram(const Family& family, SubjectIndex subject, Histogram histogram);
  void add_period(const Family& family, SubjectIndex subject, const LabelSet& labels,
                  const SeriesPeriod& period);
  /// Records the part of a sample that its cgroup has counted itself, without predecessors.
  void set_own_count(const Family& family, const Sample& sample, uint64_t count);
  void set_events(std::shared_ptr<const EventCounts> events) { events_ = std::move(events); }
  /// Orders each family's samples by subject, which the lookups by subject rely on.
  void finish();
  /// Removes the families that `filter` rejects, and the families whose Family::detail_of it
  /// rejects.
  void keep_families(std::function<bool(const Family&)> filter);
  /// A copy that has the perf totals and only these families. With no family, the copy has no
  /// cgroups either.
  Reading copy_with(std::span<const Family* const> families) const;

  Purpose purpose() const { return purpose_; }
  const HostFacts& host() const { return host_; }
  HostFacts& edit_host() { return host_; }
  std::chrono::system_clock::time_point time() const { return time_; }
  /// For a reading that is rebuilt from Prometheus's data. Sets monotonic_time() too.
  void set_time(std::chrono::system_clock::time_point time) {
    time_ = time;
    monotonic_time_ = Clock::time_point(time.time_since_epoch());
  }
  /// The same moment as time(), on the monotonic clock, for measuring the time between readings.
  Clock::time_point monotonic_time() const { return monotonic_time_; }
  const std::vector<Subject>& subjects() const { return subjects_; }
  Subject& edit_subject(SubjectIndex index) { return subjects_[index]; }
  SubjectIndex machine() const { return static_cast<SubjectIndex>(subjects_.size() - 1); }
  const std::vector<FamilySamples>& families() const { return families_; }
  std::span<FamilySamples> edit_families() { return families_; }
  /// Empty if the reading has none.
  const std::vector<Sample>& samples(const Family& family) const;
  std::span<const Sample> samples(const Family& family, SubjectIndex subject) const;
  /// Sample::bits of the subject's first sample in that family.
  std::optional<uint64_t> bits(const Family& family, SubjectIndex subject) const;
  /// Sample::bits without the totals of the cgroup's predecessors. Not for Purpose::scrape.
  uint64_t own_count(const Family& family, const Sample& sample) const;
  const LabelSet& labels_of(const Sample& sample) const { return label_sets_[sample.labels]; }
  const std::vector<std::pair<SeriesKey, SeriesPeriod>>& periods() const { return periods_; }
  const std::vector<Histogram>& histograms() const { return histograms_; }
  std::span<Histogram> edit_histograms() { return histograms_; }
  /// When the subject's counters of that family were 0, if known.
  std::optional<std::chrono::sys_seconds> counted_since(const Family& family,
                                                        SubjectIndex subject) const;
  /// The label sets that Sample::labels indexes, without duplicates.
  const std::vector<LabelSet>& label_sets() const { return label_sets_; }
  /// Whether keep_families() would keep the family. For code that derives the family's figures
  /// from events(), which are not filtered.
  bool admits(const Family& family) const { return !filter_ || filter_(family); }
  /// The totals from which the perf families were made. Never null.
  const std::shared_ptr<const EventCounts>& events() const { return events_; }

  /// Roughly the memory that only this reading keeps alive.
  size_t bytes() const;

 private:
  uint32_t intern(const LabelSet& labels);

  std::chrono::system_clock::time_point time_ = std::chrono::system_clock::now();
  Clock::time_point monotonic_time_;
  Purpose purpose_;
  HostFacts host_;
  std::vector<Subject> subjects_;
  std::vector<Histogram> histograms_;
  std::vector<FamilySamples> families_;
  std::vector<std::pair<SeriesKey, SeriesPeriod>> periods_;
  std::map<SeriesKey, uint64_t> own_counts_;
  std::unordered_map<const Family*, size_t> family_index_;
  std::vector<LabelSet> label_sets_{LabelSet()};
  std::unordered_map<std::string, uint32_t> label_set_index_;  // by LabelSet::key()
  std::function<bool(const Family&)> filter_;
  std::shared_ptr<const EventCounts> events_ = std::make_shared<EventCounts>();
};

using ReadingPtr = std::shared_ptr<const Reading>;

/// Sample::bits as Prometheus sees the value: times are in seconds.
double sample_value(const Family& family, uint64_t bits);

}  // namespace cgmeter
