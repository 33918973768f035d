#include "daemon/prometheus/replay.h"

#include <algorithm>

#include "metrics/families.h"
#include "metrics/io_families.h"
#include "metrics/task_families.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {
namespace {

/// Pairs of an exported family and a detail family (see Family::detail_of). /metrics has no
/// details, so each detail is rebuilt as the sum of the series of the exported families paired with
/// it.
constexpr auto kSummedDetails = std::to_array<std::pair<const Family*, const Family*>>({
    {&kIoWaitByNeighbor, &kIoWaitByOthers},
    {&kEvictedByNeighbor, &kEvictedByOthers},
    {&kDiskReads, &kRequests},
    {&kDiskWrites, &kRequests},
    {&kDiskReadTime, &kRequestTime},
    {&kDiskWriteTime, &kRequestTime},
    {&kDiskBytesRead, &kRequestBytesRead},
    {&kDiskBytesWritten, &kRequestBytesWritten},
});

constexpr auto kCulpritDetails = std::to_array<std::pair<const Family*, const Family*>>({
    {&kCpuWaitByNeighbor, &kCpuWaitByCulprit},
    {&kIoWaitByNeighbor, &kIoWaitByCulprit},
    {&kEvictedByNeighbor, &kEvictedByCulprit},
});

/// Adds one cgroup's samples to a reading.
class CgroupReplay {
 public:
  /// `seconds` is the time between the node's scrapes at `from` and at `point`.
  CgroupReplay(const RecordedCgroup& cgroup, size_t from, size_t point, double seconds,
               Reading& reading, SubjectIndex subject)
      : cgroup_(cgroup), from_(from), point_(point), reading_(reading), subject_(subject) {
    const GridValues& times = cgroup.sampled_at;
    if (point == from || times.empty() || !is_known(times[from]) || !cgroup.is_exported_at(point))
      return;
    const double sampled = times[point] - times[from];
    scale_ = sampled >= seconds / 2 ? seconds / sampled : NAN;
  }

  void add_all(bool measures_blocking) const {
    const bool has_total = is_known(value_of(kCpuUsage, {{"cpu", "total"}}));
    bool has_waits = false;
    for (const auto& [key, figure] : cgroup_.figures) {
      if (has_total && figure.family == &kCpuUsage && figure.labels.find("cpu") != "total")
        continue;
      has_waits |= figure.family == &kCpuWait;
      add_figure(figure);
    }
    // The daemon exports no series for blocked time while that time is 0, so add the 0 here.
    if (measures_blocking && has_waits && !cgroup_.figures.contains({&kBlocked, kOnIo.key()}))
      add(kBlocked, 0, kOnIo);
    // A cgroup without a quota exports only its CFS period, and gets a limit of 0, meaning none.
    const double quota = value_of(kCpuQuota);
    add(kCpuLimit, (is_known(quota) ? quota : 0) / value_of(kCpuPeriod));
  }

 private:
  void add_figure(const MergedSeries& figure) const {
    const double value = value_of(figure);
    add(*figure.family, value, figure.labels);
    for (const auto& [served, detail] : kSummedDetails) {
      if (figure.family != served) continue;
      LabelSet labels = figure.labels;
      labels.add("of", served->name);
      add(*detail, value, labels);
    }
    for (const auto& [served, detail] : kCulpritDetails) {
      if (figure.family == served && !figure.labels.find("neighbor_id").empty())
        add(*detail, value, figure.labels);
    }
  }

  double value_of(const Family& family, const LabelSet& labels = {}) const {
    const auto found = cgroup_.figures.find({&family, labels.key()});
    return found != cgroup_.figures.end() ? value_of(found->second) : NAN;
  }

  // The kubelet samples at other times than the daemon, so the increase of a kubelet's counter is
  // scaled to the daemon's interval. The value is NaN if the kubelet's samples span less than half
  // of that interval. The count of OOM kills (Family::spans_restarts) is not scaled, so that it
  // stays an integer.
  double value_of(const MergedSeries& figure) const {
    const GridValues& values = figure.values;
    double value = values[point_];
    if (figure.family->type == Family::counter) {
      if (figure.has_daemon_source || figure.family->spans_restarts || scale_ == 1) return value;
      return values[from_] + (value - values[from_]) * scale_;
    }
    const bool has_ended = cgroup_.is_workload && !cgroup_.is_exported_at(point_);
    for (size_t point = point_; point-- > from_;) {
      if (figure.family == &kPeakDemand ? point > from_ : has_ended && !is_known(value))
        value = std::fmax(value, values[point]);
    }
    return value;
  }

  void add(const Family& family, double value, const LabelSet& labels = {}) const {
    if (family.unit == Family::real) return reading_.add_real(family, subject_, value, labels);
    const double bits = std::round(family.unit == Family::nanoseconds ? value * 1e9 : value);
    if (bits >= 0 && bits < 0x1p64)
      reading_.add(family, subject_, static_cast<uint64_t>(bits), labels);
  }

  inline static const LabelSet kOnIo{{"cause", "io"}};
  const RecordedCgroup& cgroup_;
  size_t from_;
  size_t point_;
  Reading& reading_;
  SubjectIndex subject_;
  double scale_ = 1;
};

ReadingPtr reading_at(const RecordedNode& node, size_t from, size_t point) {
  std::vector<const RecordedCgroup*> cgroups;
  std::vector<Subject> subjects;
  for (const auto& [id, cgroup] : node.cgroups) {
    if (cgroup.figures.empty()) continue;
    cgroups.push_back(&cgroup);
    subjects.push_back({.identity = cgroup.identity,
                        .gone = cgroup.is_workload && point > from && !cgroup.is_exported_at(point),
                        .is_workload = cgroup.is_workload,
                        .has_unread_child = !node.has_all_cgroups});
  }
  auto reading = std::make_shared<Reading>(std::move(subjects), Reading::Purpose::analysis);
  reading->set_time(node.time_of_scrape(point));
  reading->edit_host() = node.host;
  if (node.host.page_bytes == 0)
    reading->edit_host() = {
        .page_bytes = 4096, .memory_is_v2 = true, .cpu_is_v2 = true, .io_is_v2 = true};
  reading->edit_host().lacks_workloads = !node.has_all_cgroups;
  // No collector has failed, but this flag makes Interval treat an absent series as unknown and not
  // as 0. That is right here, because every counter that is known to have been 0 has a sample.
  reading->edit_host().collector_failed = true;
  for (SubjectIndex i = 0; i < cgroups.size(); ++i)
    CgroupReplay(*cgroups[i], from, point, node.scraped_at[point] - node.scraped_at[from], *reading,
                 i)
        .add_all(node.measures_blocking);
  reading->finish();
  return reading;
}

}  // namespace

std::vector<const Family*> culprit_families() {
  return {&kCpuWaitByNeighbor, &kIoWaitByNeighbor, &kEvictedByNeighbor};
}

std::vector<const Family*> replayed_families() {
  std::vector<const Family*> families = verdict_families();
  std::erase_if(families, [](const Family* family) { return family->detail_of != nullptr; });
  families.insert(families.end(), {&kDiskReadTime, &kDiskWriteTime, &kStartTime, &kCpuPeriod,
                                   &kCpuQuota, &kCpuShares, &kCpusetSize, &kPeakDemand,
                                   &kMemoryLimit, &kMemoryUsage, &kIoLimit, &kThreadsMax});
  return families;
}

std::pair<ReadingPtr, ReadingPtr> replay(const RecordedNode& node, size_t from, size_t to) {
  return {reading_at(node, from, from), reading_at(node, from, to)};
}

}  // namespace cgmeter
