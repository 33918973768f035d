#include "metrics/interval/interval.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

/// Guesses from the name of the device or interface, which is all that a series' labels tell. A
/// VLAN's name has a dot, as in eth0.7. Hyper-V puts eth0 on top of a virtual function, enP1s1.
bool is_physical_device(const LabelSet& labels) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"/dev/sd", "/dev/vd", "/dev/xvd", "/dev/hd", "/dev/nvme", "/dev/mmcblk", "/dev/pmem",
       "/dev/dasd", "/dev/rbd", "/dev/nbd", "/dev/zram", "eth", "en", "ib", "wl", "ww"});
  std::string_view name = labels.find("device");
  if (name.empty()) name = labels.find("interface");
  return name.find('.') == std::string_view::npos && !name.starts_with("enP") &&
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

/// An entry of a culprit table stays the same series when its culprit is renamed.
bool is_same_series(const LabelSet& a, const LabelSet& b) {
  return a == b || (!a.find(kCulpritEntryLabel).empty() &&
                    a.find(kCulpritEntryLabel) == b.find(kCulpritEntryLabel));
}

/// A cgroup directory's timestamp is in whole seconds, and comes from a clock that lags by up to a
/// tick.
std::chrono::sys_seconds earliest_timestamp_after(const Reading& reading) {
  return std::chrono::floor<std::chrono::seconds>(reading.time()) - std::chrono::seconds(1);
}

/// Sums the family's increases by their `cause` label. A label value that is not in `names`, as
/// from a newer daemon, is added to the cause `other`.
template <typename Sums, typename Cause>
std::optional<Sums> by_cause(const CgroupInterval& cgroup, const Family& family,
                             std::span<const std::string_view> names, Cause other) {
  const std::vector<SeriesIncrease> causes = cgroup.increases(family);
  if (causes.empty()) return std::nullopt;
  Sums sums{};
  for (const auto& [labels, ns] : causes) {
    const auto found = std::ranges::find(names, labels->find("cause"));
    sums.of(found != names.end() ? static_cast<Cause>(found - names.begin()) : other) +=
        sample_value(family, ns);
  }
  return sums;
}

}  // namespace

Interval::Interval(ReadingPtr earlier, const Reading& later)
    : earlier_(std::move(earlier)), later_(later) {
  std::unordered_map<uint64_t, SubjectIndex> by_instance;
  std::unordered_map<std::string_view, SubjectIndex> by_path;
  for (SubjectIndex i = 0; earlier_ && i < earlier_->machine(); ++i) {
    const Identity& cgroup = *earlier_->subjects()[i].identity;
    by_instance.emplace(cgroup.instance, i);
    by_path.emplace(cgroup.id, i);
  }
  cgroups_.reserve(later.machine());
  for (SubjectIndex i = 0; i < later.machine(); ++i) {
    const Identity& cgroup = *later.subjects()[i].identity;
    std::optional<SubjectIndex> before;
    if (const auto same = by_instance.find(cgroup.instance); same != by_instance.end()) {
      before = same->second;
    } else if (const auto predecessor = by_path.find(cgroup.id); predecessor != by_path.end()) {
      before = predecessor->second;
    }
    cgroups_.emplace_back(*this, i, before);
  }
  if (!earlier_) return;
  seconds_ =
      std::chrono::duration<double>(later.monotonic_time() - earlier_->monotonic_time()).count();
}

const CgroupInterval* Interval::find(std::string_view id) const {
  if (by_id_.empty()) {
    for (const CgroupInterval& cgroup : cgroups_) by_id_.emplace(cgroup.identity().id, &cgroup);
  }
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? found->second : nullptr;
}

// Each cgroup's perf totals begin at 0 when its events are opened, so an absent row is a true 0.
SeriesCounts Interval::event_counts(uint64_t instance) const {
  if (!earlier_) return {};
  const EventCounts::Row& before = earlier_->events()->row(instance);
  const std::vector<EventCounts::Cell>& cells = later_.events()->row(instance).cells;
  SeriesCounts counts(cells.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    if (cells[i].counted) counts[i] = difference(cells[i].total, before.cell(i).total);
  }
  return counts;
}

std::vector<FormulaValue> Interval::formulas(const Identity& cgroup) const {
  const EventCatalog& catalog = *later_.events()->catalog;
  std::vector<FormulaValue> formulas;
  for (const auto* metrics : {&catalog.metrics, &catalog.implied_metrics}) {
    for (const GroupMetric& metric : *metrics) formulas.push_back({&metric});
  }
  if (formulas.empty() || !earlier_ || !later_.admits(kGroupMetric) ||
      earlier_->events()->catalog->generation != catalog.generation)
    return formulas;
  const EventCounts::Row& before = earlier_->events()->row(cgroup.instance);
  const bool has_steady_extras =
      before.cells.empty() || before.extras == later_.events()->row(cgroup.instance).extras;
  const SeriesCounts counts = event_counts(cgroup.instance);
  // A built-in formula spells events in lower case, but --perf.events may not.
  const auto sum_of = [&](const std::string& name) {
    auto sum = sum_event(counts, catalog, name);
    for (const EventCatalog::Event& event : catalog.events) {
      if (!sum && to_lower(event.name) == name) sum = sum_event(counts, catalog, event.name);
    }
    return sum;
  };
  for (size_t i = 0; i < formulas.size(); ++i) {
    const bool is_extra = i >= catalog.common_metrics && i < catalog.metrics.size();
    if (is_extra && !has_steady_extras) continue;
    formulas[i].value = formula_value(formulas[i].metric->formula, sum_of, event_seconds(),
                                      cgroup.kind == SubjectKind::root);
  }
  return formulas;
}

double Interval::event_seconds() const {
  if (!earlier_) return 0;
  return std::chrono::duration<double>(later_.events()->time - earlier_->events()->time).count();
}

double CgroupInterval::seconds() const {
  return whole_->seconds();
}

const Subject& CgroupInterval::subject() const {
  return whole_->later().subjects()[later_];
}

const CgroupInterval* CgroupInterval::parent() const {
  const auto index = subject().parent;
  return index ? &whole_->cgroups()[*index] : nullptr;
}

bool CgroupInterval::is_workload() const {
  if (!may_be_workload()) return false;
  if (last_seen() != nullptr) return true;
  for (const CgroupInterval* above = parent(); above != nullptr; above = above->parent()) {
    if (above->may_be_workload()) return false;
  }
  return true;
}

const Subject* CgroupInterval::last_seen() const {
  if (!subject().gone) return &subject();
  const Subject* before = earlier_ ? &whole_->earlier()->subjects()[*earlier_] : nullptr;
  return before != nullptr && before->identity->instance == identity().instance ? before : nullptr;
}

bool CgroupInterval::may_be_workload() const {
  if (const Subject* seen = last_seen()) return seen->is_workload;
  // A plain cgroup is a workload only if it has held tasks, which no reading has seen. So it takes
  // after its predecessor.
  if (identity().workload_kind == WorkloadKind::cgroup)
    return earlier_ && whole_->earlier()->subjects()[*earlier_].is_workload;
  return identity().workload_kind != WorkloadKind::none && has_baseline();
}

bool CgroupInterval::has_baseline() const {
  constexpr Family kOrdinaryCounter{};
  return continues(kOrdinaryCounter) || began_within(kOrdinaryCounter) ||
         is_new_successor(kOrdinaryCounter);
}

bool CgroupInterval::continues(const Family& family) const {
  if (!earlier_) return false;
  const Subject& before = whole_->earlier()->subjects()[*earlier_];
  if (family.carry_over == Family::not_carried)
    return before.identity->instance == identity().instance;
  return before.origin_of(family).instance == subject().origin_of(family).instance;
}

bool CgroupInterval::began_within(const Family& family) const {
  // A network namespace may be older than the cgroup.
  if (whole_->earlier() == nullptr || family.carry_over == Family::from_network) return false;
  const auto start = earliest_timestamp_after(*whole_->earlier());
  if (family.carry_over == Family::not_carried) return identity().start_time >= start;
  return subject().origin_of(family).time >= start;
}

bool CgroupInterval::is_new_successor(const Family& family) const {
  return whole_->earlier() != nullptr && family.carry_over == Family::from_zero &&
         subject().origin_of(family).instance != identity().instance &&
         identity().start_time >= earliest_timestamp_after(*whole_->earlier());
}

std::vector<SeriesIncrease> CgroupInterval::increases(const Family& family) const {
  const bool has_earlier = continues(family);
  const bool is_all_new = !has_earlier && began_within(family);
  if (!has_earlier && !is_all_new && !is_new_successor(family)) return {};
  const Reading& earlier = *whole_->earlier();
  const auto earlier_samples =
      has_earlier ? earlier.samples(family, earlier_.value_or(0)) : std::span<const Sample>();
  const bool absent_is_zero = !has_earlier || (family.sparse && !earlier.host().collector_failed);

  std::vector<SeriesIncrease> increases;
  for (const Sample& sample : whole_->later().samples(family, later_)) {
    const LabelSet& labels = whole_->later().labels_of(sample);
    const auto before = std::ranges::find_if(earlier_samples, [&](const Sample& other) {
      return is_same_series(earlier.labels_of(other), labels);
    });
    if (before != earlier_samples.end()) {
      increases.push_back(
          {&labels, sample.bits - (sample.bits >= before->bits ? before->bits : 0)});
    } else if (absent_is_zero) {
      increases.push_back(
          {&labels, is_all_new ? sample.bits : whole_->later().own_count(family, sample)});
    }
  }
  return increases;
}

std::optional<double> CgroupInterval::level(const Family& family) const {
  std::optional<double> sum;
  for (const Sample& sample : whole_->later().samples(family, later_))
    sum = sum.value_or(0) + sample_value(family, sample.bits);
  return sum;
}

std::optional<uint64_t> CgroupInterval::increase_bits(const Family& family) const {
  std::optional<uint64_t> sum;
  for (const SeriesIncrease& series : increases(family)) sum = sum.value_or(0) + series.bits;
  return sum;
}

std::optional<double> CgroupInterval::increase(const Family& family) const {
  const auto bits = increase_bits(family);
  return bits ? std::optional(sample_value(family, *bits)) : std::nullopt;
}

std::optional<double> CgroupInterval::rate(const Family& family) const {
  const auto gained = increase(family);
  return gained && seconds() > 0 ? std::optional(*gained / seconds()) : std::nullopt;
}

std::optional<double> CgroupInterval::traffic(const Family& family) const {
  const std::vector<SeriesIncrease> devices = increases(family);
  if (devices.empty()) return std::nullopt;
  uint64_t sum = 0;
  uint64_t busiest = 0;
  bool may_be_stacked = false;
  for (const auto& [labels, bytes] : devices) {
    sum += bytes;
    busiest = std::max(busiest, bytes);
    may_be_stacked |= bytes > 0 && !is_physical_device(*labels);
  }
  return static_cast<double>(may_be_stacked ? busiest : sum);
}

std::optional<ByWaitCause<double>> CgroupInterval::waits() const {
  return by_cause<ByWaitCause<double>>(*this, kCpuWait, kWaitCauseNames, WaitCause::unknown);
}

std::optional<ByBlockedCause<double>> CgroupInterval::blocked() const {
  return by_cause<ByBlockedCause<double>>(*this, kBlocked, kBlockedCauseNames,
                                          BlockedCause::kernel);
}

double CgroupInterval::increase_with(const Family& family, Label label) const {
  double sum = 0;
  for (const auto& [labels, bits] : increases(family)) {
    if (labels->find(label.name) == label.value) sum += sample_value(family, bits);
  }
  return sum;
}

}  // namespace cgmeter
