#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "metrics/families.h"
#include "metrics/interval/interval.h"

namespace cgmeter::test {

/// Two readings, ten seconds apart, of cgroups that don't exist.
class MadeUpNode {
 public:
  /// Times are in seconds. By default a counter is 0 in the earlier reading.
  struct Series {
    const Family* family;
    std::optional<double> later;
    LabelSet labels;
    std::optional<double> earlier = 0;
  };
  struct Cgroup {
    Identity identity;
    bool is_workload = true;
    std::vector<Series> series;
    bool is_in_earlier = true;
    /// The later reading has a successor that began within the interval.
    bool restarts = false;
    /// The later reading's counters go on from those of an older cgroup.
    bool carries_totals = false;
    bool ends = false;  ///< removed before the later reading
    bool has_unread_child = false;
    std::vector<uint64_t> event_counts;  ///< in the interval, for each series of `catalog`
  };

  Cgroup& add(const std::string& id, std::vector<Series> series, bool is_workload = true) {
    return cgroups_[id] = {{.id = id,
                            .kind = SubjectKind::cgroup,
                            .instance = cgroups_.size() + 1,
                            .workload = id.substr(id.rfind('/') + 1)},
                           is_workload,
                           std::move(series)};
  }

  /// Valid until the next call.
  const Interval& interval() {
    interval_.reset();
    later_ = make_reading(true);
    return interval_.emplace(make_reading(false), *later_);
  }

  const CgroupInterval& cgroup(const std::string& id) {
    const auto& all = interval().cgroups();
    return *std::ranges::find(all, id, [](const auto& each) { return each.identity().id; });
  }

  bool collector_fails_earlier = false;
  bool memory_is_v2 = true;
  EventCatalog catalog;  ///< the earlier reading's is the same, but has the generation 0
  const Family* hidden = nullptr;

 private:
  ReadingPtr make_reading(bool is_later) const {
    constexpr uint64_t kSuccessor = 1000;
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    std::vector<Subject> subjects;
    std::vector<const Cgroup*> present;
    for (const auto& [id, cgroup] : cgroups_) {
      if (!is_later && !cgroup.is_in_earlier) continue;
      Identity identity = cgroup.identity;
      const Origin old{identity.instance, now - std::chrono::hours(1)};
      Origin origin = old;
      if (is_later && cgroup.restarts) {
        identity.instance += kSuccessor;
        identity.start_time = now;
        if (!cgroup.carries_totals) origin = {identity.instance, now};
      }
      const bool gone = is_later && cgroup.ends;
      subjects.push_back({std::make_shared<Identity>(identity),
                          gone,
                          cgroup.is_workload && !gone,
                          {},
                          origin,
                          cgroup.is_in_earlier ? old : origin,
                          cgroup.has_unread_child});
      present.push_back(&cgroup);
    }
    auto reading =
        std::make_shared<Reading>(subjects, Reading::Purpose::analysis,
                                  Clock::time_point(std::chrono::seconds(is_later ? 10 : 0)));
    reading->edit_host() = {.page_bytes = 4096,
                            .memory_is_v2 = memory_is_v2,
                            .collector_failed = collector_fails_earlier && !is_later};
    for (SubjectIndex i = 0; i < present.size(); ++i) {
      for (const auto& [family, later, labels, earlier] : present[i]->series) {
        const std::optional<double> value = is_later ? later : earlier;
        if (!value) continue;
        if (family->unit == Family::real) {
          reading->add_real(*family, i, *value, labels);
        } else {
          const double scale = family->unit == Family::nanoseconds ? 1e9 : 1;
          const auto bits = [&](double amount) {
            return static_cast<uint64_t>(std::llround(amount * scale));
          };
          reading->add(*family, i, bits(*value), labels);
          if (is_later && present[i]->restarts && present[i]->carries_totals)
            reading->set_own_count(*family, reading->samples(*family).back(),
                                   bits(*value - earlier.value_or(0)));
        }
      }
    }
    reading->set_events(make_events(is_later));
    reading->finish();
    reading->keep_families([without = hidden](const Family& family) { return &family != without; });
    return reading;
  }

  std::shared_ptr<EventCounts> make_events(bool is_later) const {
    auto then = std::make_shared<EventCatalog>(catalog);
    if (!is_later) then->generation = 0;
    auto events = std::make_shared<EventCounts>(
        EventCounts{Clock::time_point(std::chrono::seconds(is_later ? 10 : 0)), then});
    for (const auto& [id, cgroup] : cgroups_) {
      for (const uint64_t count : cgroup.event_counts) {
        events->rows[cgroup.identity.instance].cells.push_back(
            {.total = is_later ? Count{count, 1, 1} : Count(), .counted = true});
      }
    }
    return events;
  }

  std::map<std::string, Cgroup> cgroups_;
  ReadingPtr later_;
  std::optional<Interval> interval_;
};

inline MadeUpNode::Series wait_for(std::string_view cause, double seconds, double earlier = 0) {
  return {&kCpuWait, seconds, {{"cause", cause}}, earlier};
}

}  // namespace cgmeter::test
