#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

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

/// The samples of one scrape, independent of any wire format. Collectors fill it; after that it is
/// shared, read-only, between threads.
class Reading {
 public:
  /// A figure that only the REST API shows, and only along with the family `of`.
  struct Detail {
    const Family* of;
    const Family* family;
    Sample sample;
  };

  /// The subjects keep their indexes. Their parents are filled in, and the machine is appended.
  explicit Reading(std::vector<Subject> cgroups = {});

  void add(const Family& family, SubjectIndex subject, uint64_t value, const LabelSet& labels = {});
  /// For Family::real. A value that is not finite is left out.
  void add_real(const Family& family, SubjectIndex subject, double value,
                const LabelSet& labels = {});
  void add_histogram(const Family& family, SubjectIndex subject, Histogram histogram);
  void add_detail(const Family& of, const Family& family, SubjectIndex subject, uint64_t value,
                  const LabelSet& labels);
  /// Removes the other families, with their details.
  void keep_families(const std::function<bool(const Family&)>& keep);
  void set_daemon_start(std::chrono::system_clock::time_point time) { daemon_start_ = time; }
  void set_events(std::shared_ptr<const EventCounts> events) { events_ = std::move(events); }

  std::chrono::system_clock::time_point time() const { return time_; }
  /// The same moment, for the interval between two readings.
  std::chrono::steady_clock::time_point monotonic_time() const { return monotonic_time_; }
  const std::vector<Subject>& subjects() const { return subjects_; }
  SubjectIndex machine() const { return static_cast<SubjectIndex>(subjects_.size() - 1); }
  const std::vector<FamilySamples>& families() const { return families_; }
  std::span<FamilySamples> edit_families() { return families_; }
  /// Empty if the reading has none.
  const std::vector<Sample>& samples(const Family& family) const;
  const std::vector<Detail>& details() const { return details_; }
  const std::vector<Histogram>& histograms() const { return histograms_; }
  std::span<Histogram> edit_histograms() { return histograms_; }
  /// When the subject's counters of that family were zero, if that is known.
  std::optional<std::chrono::sys_seconds> counted_since(const Family& family,
                                                        SubjectIndex subject) const;
  /// Each distinct set once.
  const std::vector<LabelSet>& label_sets() const { return label_sets_; }
  /// The totals from which the perf families were made. Never null.
  const std::shared_ptr<const EventCounts>& events() const { return events_; }

  /// Roughly the memory that it alone keeps alive.
  size_t bytes() const;

 private:
  uint32_t intern(const LabelSet& labels);

  std::chrono::system_clock::time_point time_ = std::chrono::system_clock::now();
  std::chrono::steady_clock::time_point monotonic_time_ = std::chrono::steady_clock::now();
  std::chrono::system_clock::time_point daemon_start_;
  std::vector<Subject> subjects_;
  std::vector<Histogram> histograms_;
  std::vector<FamilySamples> families_;
  std::vector<Detail> details_;
  std::unordered_map<const Family*, size_t> family_index_;
  std::vector<LabelSet> label_sets_{LabelSet()};
  std::unordered_map<std::string, uint32_t> label_set_index_;  // by LabelSet::key()
  std::shared_ptr<const EventCounts> events_ = std::make_shared<EventCounts>();
};

/// The sample's value as Prometheus sees it.
double sample_value(const Family& family, const Sample& sample);

}  // namespace cgmeter
