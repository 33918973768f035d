#include "metrics/verdict/vitals.h"

#include <algorithm>
#include <functional>

#include "metrics/families.h"

namespace cgmeter {
namespace {

/// In the order of CgroupVitals::Figure.
constexpr std::array kFigureFamilies{
    &kCpuUsage,       &kCfsThrottled, &kCfsPeriods,    &kCfsThrottledPeriods, &kCpuPressure,
    &kMemoryPressure, &kIoPressure,   &kPagesScanned,  &kRefaultFile,         &kRefaultAnon,
    &kMemoryFailcnt,  &kEventsHigh,   &kDiskBytesRead, &kDiskBytesWritten,    &kOomKills,
    &kRefusedForks,   &kCpuQuota,     &kCpuPeriod,     &kMemoryUsage,         &kMemoryLimit};
static_assert(kFigureFamilies.size() == CgroupVitals::kFigures);

std::string label_of(const Reading& reading, const Sample& sample, std::string_view name) {
  const std::vector<Label> labels = reading.label_sets()[sample.labels].pairs();
  const auto found = std::ranges::find(labels, name, &Label::name);
  return found == labels.end() ? "" : std::string(found->value);
}

double value_for(const std::map<std::string, double>& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? 0 : found->second;
}

}  // namespace

Vitals::Vitals(const Reading& reading)
    : time(reading.time()), monotonic_time(reading.monotonic_time()) {
  std::vector<CgroupVitals> all(reading.subjects().size());
  const auto for_each_sample = [&](const Family& family, const auto& take) {
    for (const Sample& sample : reading.samples(family))
      take(all[sample.subject], sample, sample_value(family, sample));
  };
  for (size_t i = 0; i < kFigureFamilies.size(); ++i) {
    for_each_sample(*kFigureFamilies.at(i), [&](CgroupVitals& cgroup, const Sample&, double value) {
      cgroup.figures.at(i) = cgroup.figures.at(i).value_or(0) + value;
    });
  }
  for_each_sample(kCpuWait, [&](CgroupVitals& cgroup, const Sample& sample, double value) {
    const auto* cause = std::ranges::find(kWaitCauseNames, label_of(reading, sample, "cause"));
    if (!cgroup.waits) cgroup.waits = ByWaitCause<double>{};
    cgroup.waits->at(static_cast<size_t>(cause - kWaitCauseNames.begin())) = value;
  });
  for_each_sample(
      kCpuWaitByNeighbor, [&](CgroupVitals& cgroup, const Sample& sample, double value) {
        if (std::string id = label_of(reading, sample, "neighbor_id"); !id.empty())
          cgroup.culprits.push_back({label_of(reading, sample, "neighbor"), std::move(id), value});
      });
  for (const Family* family : {&kDiskBytesRead, &kDiskBytesWritten}) {
    for_each_sample(*family, [&](CgroupVitals& cgroup, const Sample& sample, double value) {
      cgroup.disk_bytes[label_of(reading, sample, "device")] += value;
    });
  }
  for_each_sample(kGroupMetric, [&](CgroupVitals& cgroup, const Sample& sample, double value) {
    cgroup.formulas[label_of(reading, sample, "metric")] = value;
  });
  for (SubjectIndex i = 0; i < reading.machine(); ++i) {
    const Subject& subject = reading.subjects()[i];
    all[i].identity = subject.identity;
    all[i].is_workload = subject.is_workload;
    all[i].gone = subject.gone;
    cgroups.try_emplace(subject.identity->id, std::move(all[i]));  // a living one comes first
  }
}

bool Interval::is_workload() const {
  return later_->is_workload || (later_->gone && earlier_ != nullptr && earlier_->is_workload);
}

std::optional<double> Interval::increase(CgroupVitals::Figure figure) const {
  const std::optional<double> now = level(figure);
  if (!now || earlier_ == nullptr) return now;
  // A cgroup has no series for a disk until it uses it.
  const bool starts_late =
      figure == CgroupVitals::bytes_read || figure == CgroupVitals::bytes_written;
  const std::optional<double> before = earlier_->figures.at(figure);
  if (!before && !starts_late) return std::nullopt;
  return *now >= before.value_or(0) ? *now - before.value_or(0)
                                    : *now;  // as Prometheus takes a fall
}

std::optional<ByWaitCause<double>> Interval::waits() const {
  std::optional<ByWaitCause<double>> waits = later_->waits;
  if (!waits || earlier_ == nullptr || !earlier_->waits) return waits;
  for (size_t i = 0; i < waits->size(); ++i)
    waits->at(i) = std::max(0.0, waits->at(i) - earlier_->waits->at(i));
  return waits;
}

std::vector<Party> Interval::culprits() const {
  static const std::vector<Party> kNobody;
  const std::vector<Party>& before = earlier_ != nullptr ? earlier_->culprits : kNobody;
  double unexplained = waits().value_or(ByWaitCause<double>{}).of(WaitCause::neighbor);
  std::vector<Party> culprits;
  std::vector<Party> newly_named;
  for (Party culprit : later_->culprits) {
    const auto known = std::ranges::find_if(before, [&](const Party& party) {
      return party.id == culprit.id && party.name == culprit.name;
    });
    if (known != before.end()) {
      culprit.amount -= known->amount;
      unexplained -= culprit.amount;
    }
    (known != before.end() ? culprits : newly_named).push_back(std::move(culprit));
  }
  // One that is named again goes on from its old total, which is the likelier the larger it is.
  std::ranges::sort(newly_named, {}, &Party::amount);
  for (Party& culprit : newly_named) {
    culprit.amount = std::min(culprit.amount, unexplained);
    unexplained -= culprit.amount;
    culprits.push_back(std::move(culprit));
  }
  std::erase_if(culprits, [](const Party& culprit) { return culprit.amount <= 0; });
  std::ranges::sort(culprits, std::greater(), &Party::amount);
  return culprits;
}

double Interval::disk_bytes(const std::string& device) const {
  const double before = earlier_ != nullptr ? value_for(earlier_->disk_bytes, device) : 0;
  return std::max(0.0, value_for(later_->disk_bytes, device) - before);
}

std::optional<double> Interval::quota() const {
  const auto quota = level(CgroupVitals::quota);
  const auto period = level(CgroupVitals::period);
  return quota && period > 0 ? std::optional(*quota / *period) : std::nullopt;
}

Intervals intervals_between(const Vitals& earlier, const Vitals& later) {
  const double seconds =
      std::chrono::duration<double>(later.monotonic_time - earlier.monotonic_time).count();
  const auto oldest_new =
      std::chrono::floor<std::chrono::seconds>(earlier.time) - std::chrono::seconds(1);
  Intervals intervals;
  for (const auto& [id, cgroup] : later.cgroups) {
    const auto found = earlier.cgroups.find(id);
    const CgroupVitals* before = found != earlier.cgroups.end() ? &found->second : nullptr;
    // One that has only just been selected has totals from long before.
    if (seconds <= 0 || (before == nullptr && cgroup.identity->start_time < oldest_new)) continue;
    intervals.emplace(id, Interval(before, cgroup, seconds));
  }
  return intervals;
}

}  // namespace cgmeter
