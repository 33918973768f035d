#include "daemon/check/verdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "daemon/check/expectations.h"
#include "daemon/check/measure.h"

namespace cgmeter {
namespace {

/// An event's count or a formula's value, in each workload that ran. A formula's value is NaN where
/// it divides by zero.
using Figures = BenchCounts;

std::string figure_text(double figure) {
  if (std::isnan(figure)) return "no value";
  if (std::abs(figure) < 100) return fmt::format("{:.3g}", figure);
  if (std::abs(figure) >= 1e15) return fmt::format("{:.3e}", figure);
  return fmt::format("{}{}", figure < 0 ? "-" : "",
                     fmt::group_digits(static_cast<uint64_t>(std::llround(std::abs(figure)))));
}

/// A figure beside its expected range.
struct Comparison {
  Comparison(const Expectation& expected, const BenchCount& measured)
      : bench(expected.bench), figure(measured.count) {
    const std::array factors{1.0, measured.work, measured.seconds, measured.work / measured.seconds,
                             measured.seconds / measured.work};
    low = expected.low * factors.at(expected.basis);
    high = expected.high * factors.at(expected.basis);
  }

  /// Whether the figure is in range. A ratio of events that didn't occur is NaN, which is accepted
  /// if the range includes 0.
  bool holds() const { return std::isnan(figure) ? low <= 0 : figure >= low && figure <= high; }

  std::string text() const {
    const std::string range = std::isinf(high) ? "at least " + figure_text(low)
                              : low == 0       ? "at most " + figure_text(high)
                                               : figure_text(low) + " to " + figure_text(high);
    return fmt::format("{} for {}, expected {}", figure_text(figure), bench_name(bench), range);
  }

  Bench bench;
  double figure;
  double low = 0;
  double high = 0;
};

Finding measure_finding(Finding::Level level, const std::string& subject, std::string_view text,
                        std::string remedy = {}) {
  return {level, kMeasureTopic, fmt::format("{}: {}", subject, text), std::move(remedy)};
}

/// A figure is plausible only if it is within every expected range, and at least one of those
/// ranges excludes 0.
Finding judge_figures(const std::string& subject, const Expectations& expectations,
                      const Figures& figures, const std::string& remedy) {
  std::optional<Comparison> raised;
  std::optional<Comparison> bounded;
  for (const Expectation& expected : expectations) {
    const auto measured = figures.find(expected.bench);
    if (measured == figures.end()) continue;
    const Comparison comparison(expected, measured->second);
    if (!comparison.holds()) {
      return measure_finding(Finding::failure, subject, "implausible: " + comparison.text(),
                             remedy);
    }
    std::optional<Comparison>& first = expected.needs_counts() ? raised : bounded;
    if (!first) first = comparison;
  }
  if (raised) return measure_finding(Finding::ok, subject, "plausible: " + raised->text());
  std::string text = std::ranges::any_of(expectations, &Expectation::needs_counts)
                         ? "not judged, as the workload that raises it did not run"
                         : "not judged, as no workload is sure to raise it";
  if (bounded) text += ": " + bounded->text();
  return measure_finding(Finding::note, subject, text);
}

Finding describe_unknown_event(const std::string& subject, const BenchCounts& counts) {
  const auto& [bench, most] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second.count; });
  std::string counted = fmt::format("{} for {}", figure_text(most.count), bench_name(bench));
  if (counts.size() > 1) {
    counted = most.count == 0 ? "0 in every workload" : "most, " + counted;
  }
  return measure_finding(Finding::note, subject,
                         "nothing is known about this event; it counted " + counted);
}

std::string event_remedy(const Encoding& encoding, const BenchCounts& counts) {
  if (std::ranges::all_of(counts, [](const auto& entry) { return entry.second.count == 0; }) &&
      encoding.kind != PmuKind::software) {
    return "It stays 0: a hypervisor filters it, or this CPU has no event with this encoding. "
           "Allow it in the virtual PMU, correct the encoding, or leave the event out";
  }
  return "It does not count what its name says. Compare its encoding with the vendor's event list "
         "for this CPU, or leave the event out";
}

class Judge {
 public:
  Judge(std::span<const CounterGroup> groups, const CoreCounts& cores)
      : groups_(groups), cores_(cores) {
    for (const CounterGroup& group : groups) {
      hybrid_ |= !cores.runs(group);
      for (const CounterGroup::Member& member : group.members) {
        if (cores.runs(group)) members_.emplace(member.event, &member);
      }
    }
  }

  /// Adds a finding for each event whose subject is not yet in `judged`, and adds the subject
  /// there.
  void add_events(std::set<std::string>& judged, std::vector<Finding>& findings) const {
    for (const CounterGroup& group : groups_) {
      if (!cores_.runs(group)) continue;
      for (const CounterGroup::Member& member : group.members) {
        const std::string subject = subject_of(member.event, member.encoding.kind == PmuKind::core);
        if (judged.insert(subject).second) findings.push_back(judge_event(subject, member));
      }
    }
  }

  void add_metric(const GroupMetric& metric, std::set<std::string>& judged,
                  std::vector<Finding>& findings) const {
    const bool depends_on_core = std::ranges::any_of(
        metric.formula.events(), [&](const std::string& event) { return is_core_event(event); });
    const std::string subject =
        subject_of(fmt::format("group {}, {}", metric.group, metric.name), depends_on_core);
    if (judged.insert(subject).second) findings.push_back(judge_metric(subject, metric));
  }

 private:
  std::string subject_of(const std::string& name, bool depends_on_core) const {
    return hybrid_ && depends_on_core ? fmt::format("{} ({})", name, cores_.pmu) : name;
  }

  /// Whether `event` belongs to the core PMU of any kind of core.
  bool is_core_event(const std::string& event) const {
    return std::ranges::any_of(groups_, [&](const CounterGroup& group) {
      return std::ranges::any_of(group.members, [&](const CounterGroup::Member& member) {
        return member.event == event && member.encoding.kind == PmuKind::core;
      });
    });
  }

  /// Whether `event` exists only on another kind of core of a hybrid CPU. Such an event counts 0
  /// while a task runs on the cores being judged.
  bool is_of_other_cores(const std::string& event) const {
    return !members_.contains(event) && is_core_event(event);
  }

  const BenchCounts& counts_of(const std::string& event) const {
    static const BenchCounts kNone;
    const auto found = cores_.events.find(event);
    return found == cores_.events.end() ? kNone : found->second;
  }

  Finding judge_event(const std::string& subject, const CounterGroup::Member& member) const {
    const BenchCounts& counts = counts_of(member.event);
    const Expectations expectations = event_expectations(member);
    if (!expectations.empty()) {
      return judge_figures(subject, expectations, counts, event_remedy(member.encoding, counts));
    }
    if (counts.empty()) return measure_finding(Finding::note, subject, "not measured");
    return describe_unknown_event(subject, counts);
  }

  Finding judge_metric(const std::string& subject, const GroupMetric& metric) const {
    std::vector<std::string> events = metric.formula.events();
    std::erase_if(events, [&](const std::string& event) { return is_of_other_cores(event); });
    if (events.empty()) {
      return measure_finding(Finding::note, subject, "its events are not counted on these cores");
    }
    const Figures figures = evaluate(metric.formula, events);
    if (figures.empty()) return measure_finding(Finding::note, subject, "not measured");
    Expectations expectations = metric_expectations(metric.name);
    for (const std::string& event : events) {
      const Encoding& encoding = members_.at(event)->encoding;
      std::erase_if(expectations,
                    [&](const Expectation& expected) { return !expected.is_seen_by(encoding); });
    }
    if (expectations.empty()) return describe_unknown_metric(subject, figures);
    return judge_figures(subject, expectations, figures,
                         "Don't rely on it on this CPU. Correct its events or its formula in a "
                         "group file of your own (--perf.groups-dir), or leave the group out");
  }

  static Finding describe_unknown_metric(const std::string& subject, const Figures& figures) {
    const auto& [bench, highest] = *std::ranges::max_element(figures, {}, [](const auto& entry) {
      return std::isnan(entry.second.count) ? -HUGE_VAL : entry.second.count;
    });
    return measure_finding(Finding::note, subject,
                           fmt::format("nothing is known about this formula; at its highest it "
                                       "gave {} for {}",
                                       figure_text(highest.count), bench_name(bench)));
  }

  /// The formula's value in each workload in which all of `events` were counted. The events' groups
  /// ran at different times, so each count is scaled to the amount of work in the first event's
  /// run, and divided by that run's CPU time.
  Figures evaluate(const Formula& formula, const std::vector<std::string>& events) const {
    Figures figures;
    for (const auto& entry : counts_of(events.front())) {
      const Bench bench = entry.first;
      const BenchCount& first = entry.second;
      const auto was_counted = [&](const auto& event) { return counts_of(event).contains(bench); };
      if (!std::ranges::all_of(events, was_counted)) continue;
      const auto value = formula.evaluate([&](const std::string& event) {
        if (is_of_other_cores(event)) return 0.0;
        const BenchCount& own = counts_of(event).at(bench);
        return own.count / own.work * first.work / first.seconds;
      });
      figures[bench] = {value.value_or(NAN), first.work, first.seconds};
    }
    return figures;
  }

  std::span<const CounterGroup> groups_;
  const CoreCounts& cores_;
  std::map<std::string, const CounterGroup::Member*> members_;  // the events on these cores
  bool hybrid_ = false;
};

}  // namespace

std::vector<Finding> judge_counts(std::span<const CounterGroup> groups,
                                  std::span<const GroupMetric> metrics,
                                  std::span<const CoreCounts> cores) {
  std::vector<Finding> findings;
  std::set<std::string> judged;
  for (const CoreCounts& counts : cores) {
    const Judge judge(groups, counts);
    judge.add_events(judged, findings);
    for (const GroupMetric& metric : metrics) judge.add_metric(metric, judged, findings);
  }
  return findings;
}

}  // namespace cgmeter
