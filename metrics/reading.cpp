#include "metrics/reading.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cgmeter {

Reading::Reading(std::vector<Subject> cgroups, Purpose purpose, Clock::time_point monotonic_time)
    : monotonic_time_(monotonic_time), purpose_(purpose), subjects_(std::move(cgroups)) {
  std::unordered_map<std::string_view, SubjectIndex> by_id(subjects_.size());
  for (SubjectIndex i = 0; i < subjects_.size(); ++i) by_id.emplace(subjects_[i].identity->id, i);
  for (Subject& subject : subjects_) {
    for (std::string_view id = subject.identity->id; id.size() > 1 && !subject.parent;) {
      id = id.substr(0, std::max<size_t>(id.rfind('/'), 1));
      if (const auto found = by_id.find(id); found != by_id.end()) subject.parent = found->second;
    }
  }
  static const auto kMachine = std::make_shared<const Identity>();
  subjects_.push_back({kMachine});
}

void Reading::add(const Family& family, SubjectIndex subject, uint64_t value,
                  const LabelSet& labels) {
  if (family.detail_of != nullptr && purpose_ == Purpose::scrape) return;
  const auto [entry, is_new] = family_index_.try_emplace(&family, families_.size());
  if (is_new) families_.push_back({&family, {}});
  families_[entry->second].samples.push_back({subject, intern(labels), value});
}

void Reading::add_real(const Family& family, SubjectIndex subject, double value,
                       const LabelSet& labels) {
  if (std::isfinite(value)) add(family, subject, std::bit_cast<uint64_t>(value), labels);
}

void Reading::add_histogram(const Family& family, SubjectIndex subject, Histogram histogram) {
  add(family, subject, histograms_.size());
  histograms_.push_back(std::move(histogram));
}

void Reading::add_period(const Family& family, SubjectIndex subject, const LabelSet& labels,
                         const SeriesPeriod& period) {
  periods_.emplace_back(SeriesKey(&family, subject, intern(labels)), period);
}

void Reading::set_own_count(const Family& family, const Sample& sample, uint64_t count) {
  if (purpose_ != Purpose::scrape) own_counts_[{&family, sample.subject, sample.labels}] = count;
}

uint64_t Reading::own_count(const Family& family, const Sample& sample) const {
  const auto found = own_counts_.find({&family, sample.subject, sample.labels});
  return found != own_counts_.end() ? found->second : sample.bits;
}

void Reading::finish() {
  for (auto& [family, samples] : families_) {
    if (!std::ranges::is_sorted(samples, {}, &Sample::subject))
      std::ranges::stable_sort(samples, {}, &Sample::subject);
  }
}

Reading Reading::copy_with(std::span<const Family* const> families) const {
  Reading copy({}, purpose_, monotonic_time_);
  copy.time_ = time_;
  copy.host_ = host_;
  copy.events_ = events_;
  if (!families.empty()) copy.subjects_ = subjects_;
  for (const Family* family : families) {
    for (const Sample& sample : samples(*family))
      copy.add(*family, sample.subject, sample.bits, labels_of(sample));
  }
  for (FamilySamples& each : copy.families_) each.samples.shrink_to_fit();
  return copy;
}

void Reading::keep_families(std::function<bool(const Family&)> filter) {
  filter_ = std::move(filter);
  std::erase_if(families_, [&](const FamilySamples& each) {
    return !admits(each.family->detail_of != nullptr ? *each.family->detail_of : *each.family);
  });
  family_index_.clear();
  for (size_t i = 0; i < families_.size(); ++i) family_index_[families_[i].family] = i;
}

std::optional<std::chrono::sys_seconds> Reading::counted_since(const Family& family,
                                                               SubjectIndex subject) const {
  // A network namespace may be older than the cgroup.
  if (family.type == Family::gauge || family.carry_over == Family::from_network) return {};
  if (family.carry_over == Family::not_carried) return {};
  const auto since = subjects_[subject].origin_of(family).time;
  if (!family.since_daemon) return since;
  const auto start = std::chrono::floor<std::chrono::seconds>(host_.daemon_start);
  return std::max(since.value_or(start), start);
}

const std::vector<Sample>& Reading::samples(const Family& family) const {
  static const std::vector<Sample> kNone;
  const auto found = family_index_.find(&family);
  return found == family_index_.end() ? kNone : families_[found->second].samples;
}

std::span<const Sample> Reading::samples(const Family& family, SubjectIndex subject) const {
  const std::vector<Sample>& all = samples(family);
  return {std::ranges::lower_bound(all, subject, {}, &Sample::subject),
          std::ranges::upper_bound(all, subject, {}, &Sample::subject)};
}

std::optional<uint64_t> Reading::bits(const Family& family, SubjectIndex subject) const {
  const std::span<const Sample> found = samples(family, subject);
  return found.empty() ? std::nullopt : std::optional(found.front().bits);
}

size_t Reading::bytes() const {
  constexpr size_t kOverhead = 64;  // of an allocation, and of its entry in an index
  size_t bytes = subjects_.size() * (sizeof(Subject) + kOverhead);
  for (const FamilySamples& family : families_) bytes += family.samples.capacity() * sizeof(Sample);
  for (const LabelSet& labels : label_sets_) bytes += 3 * (labels.key().size() + kOverhead);
  for (const Histogram& histogram : histograms_)
    bytes += histogram.counts.size() * sizeof(uint64_t);
  for (const auto& [instance, row] : events_->rows)
    bytes += sizeof row + kOverhead + row.cells.capacity() * sizeof(EventCounts::Cell);
  return bytes;
}

uint32_t Reading::intern(const LabelSet& labels) {
  if (labels.empty()) return 0;
  const auto [entry, is_new] =
      label_set_index_.try_emplace(labels.key(), static_cast<uint32_t>(label_sets_.size()));
  if (is_new) label_sets_.push_back(labels);
  return entry->second;
}

double sample_value(const Family& family, uint64_t bits) {
  if (family.unit == Family::real) return std::bit_cast<double>(bits);
  const auto value = static_cast<double>(bits);
  return family.unit == Family::nanoseconds ? value / 1e9 : value;
}

}  // namespace cgmeter
