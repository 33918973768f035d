#include "collectors/perf/perf_collector.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "collectors/perf/plan/planner.h"

namespace cgmeter {
namespace {

/// These limits omit the time window, which collect() sets from --perf.window.
constexpr History::Limits kGaugeHistoryLimits{.max_readings = 10, .max_bytes = size_t{8} << 20};

Topology first_topology(const Settings& settings, bool needed) {
  auto topology = Topology::read(settings.paths.sysfs, settings.perf.cpus);
  return topology || needed ? std::move(topology).or_throw() : Topology{};
}

}  // namespace

PerfCollector::Counting::Counting(PerfCollector& collector, PerfKernel& kernel)
    : retrials(collector.context_.loop, kernel, collector.topology_,
               [&collector](const CounterGroup& group) { collector.mark_schedulable(group); }),
      context{collector.context_,
              kernel,
              collector.layout_,
              collector.totals_,
              retrials,
              parked,
              [&collector](const Continuity::Key& key, EventTotals& late) {
                collector.carry_over(key, late);
              }},
      cpu_watch(collector.context_, kernel, collector.topology_,
                [&collector] { collector.check_cpus(); }),
      backends(context),
      uncore(context, collector.totals_[&collector.context_.tree.root()]) {}

PerfCollector::PerfCollector(const CollectorContext& context, const PerfRequest& request,
                             PerfKernel* kernel)
    : context_(context),
      kernel_(kernel),
      topology_(first_topology(context.settings, kernel != nullptr)),
      plan_(make_plan(request, topology_, context.settings.paths, kernel)),
      silent_events_(
          read_file(join_path(context.settings.paths.procfs, "cpuinfo")).or_absent().value_or("")),
      history_(std::vector<const Family*>(), kGaugeHistoryLimits) {
  Reading start;  // a baseline in which all totals are 0
  start.set_events(latest_);
  history_.add(start);
  if (kernel_ != nullptr) {
    layout_.update(plan_, topology_, context.settings.perf.aggregate, {});
    counting_ = std::make_unique<Counting>(*this, *kernel_);
    follow_layout();
  }
  update_catalog();
}

PerfPlan PerfCollector::prepare(const PerfRequest& request) const {
  Replanning replanning{plan_.all_groups(), [this] { context_.run_urgent_work(); }};
  std::erase_if(replanning.running,
                [&](const CounterGroup& group) { return plan_.is_unschedulable(group); });
  return make_plan(request, topology_, context_.settings.paths, kernel_, replanning);
}

void PerfCollector::adopt(PerfPlan plan) {
  const Settings& settings = context_.settings;
  if (plan.groups != plan_.groups || settings.perf.aggregate != layout_.aggregation() ||
      settings.perf.cpus != topology_.choice) {
    ++generation_;
  }
  plan_ = std::move(plan);
  topology_.choice = settings.perf.cpus;
  if (!counting_) return update_catalog();
  if (auto fresh = Topology::read(settings.paths.sysfs)) topology_.isolated = fresh->isolated;
  lay_out();
}

void PerfCollector::finish_opening() {
  if (counting_) counting_->backends.finish_opening();
}

size_t PerfCollector::lingering_bytes(const Cgroup& /*cgroup*/) const {
  constexpr size_t kSeriesBytes = 256;  // the totals, and their copies in readings
  return layout_.series().size() * kSeriesBytes;
}

void PerfCollector::forget(const Cgroup& cgroup) {
  const auto totals = totals_.find(&cgroup);
  if (totals == totals_.end()) return;
  if (const auto key = context_.continuity.key_for_successor(cgroup))
    carry_over(*key, totals->second);
}

// Passes the totals to Continuity. This includes the series that are not being counted at the
// moment, because they may have been exported earlier.
void PerfCollector::carry_over(const Continuity::Key& key, EventTotals& totals) {
  std::vector<EventCounts::Cell> cells = totals.scale(layout_.series());
  silent_events_.apply(*catalog_, cells);
  for (EventCounts::Cell& cell : cells) cell.counted = cell.total != Count();
  Reading counts;
  add_perf_totals(cells, *catalog_, counts.machine(), counts);
  context_.continuity.carry_over(key, counts);
}

void PerfCollector::collect(const Scrape& scrape) {
  if (counting_) {
    check_cpus();
    counting_->backends.read();
    open_uncore();
    counting_->uncore.read();
  }
  const std::shared_ptr<EventCounts> counts = take_counts(scrape);
  latest_ = counts;
  scrape.reading.set_events(counts);
  history_.set_window(context_.settings.perf.window);
  const Interval interval = history_.up_to(scrape.reading);
  set_ratios(interval, *counts);
  history_.add(scrape.reading);
  for (const CgroupSamples& samples : scrape.cgroups.all()) {
    context_.run_urgent_work();
    add_totals(samples);
    add_perf_gauges(interval, samples);
  }
}

void PerfCollector::add_totals(const CgroupSamples& samples) {
  const EventCounts& counts = *samples.reading.events();
  add_perf_totals(counts.row(samples.cgroup.instance).cells, *counts.catalog, samples.subject,
                  samples.reading);
}

std::shared_ptr<EventCounts> PerfCollector::take_counts(const Scrape& scrape) {
  auto counts = std::make_shared<EventCounts>(EventCounts{Clock::now(), catalog_});
  for (auto& [cgroup, totals] : totals_) {
    EventCounts::Row& row = counts->rows[cgroup->instance];
    row.cells = totals.scale(layout_.series());
    row.extras = totals.extras();
  }
  for (const CgroupSamples& samples : scrape.cgroups) {
    counts->rows[samples.cgroup.instance].in_perf_hierarchy =
        context_.files.has(samples.cgroup, Controller::perf_event);
  }
  silent_events_.review(*counts);
  return counts;
}

BackendStatus PerfCollector::backend_status() const {
  return counting_ ? counting_->backends.status() : BackendStatus{};
}

PerfStatus PerfCollector::status() const {
  return {plan_, topology_, backend_status(),
          counting_ ? counting_->backends.reason() : "the cgroups are not the kernel's",
          silent_events_.suspects()};
}

void PerfCollector::update_catalog() {
  const std::vector<PerfSeries>& series = layout_.series();
  EventCatalog catalog{{},
                       {series.begin(), series.end()},
                       plan_.all_metrics(),
                       plan_.metrics.size(),
                       topology_.cpus_of("software"),
                       generation_};
  for (const std::string& name : plan_.events) {
    const auto found = std::ranges::find_if(
        series, [&](const PerfSeries& each) { return each.wanted && each.event == name; });
    catalog.events.push_back(
        {name, found != series.end() ? std::optional(found->kind) : std::nullopt});
  }
  catalog.implied_metrics = implied_metrics_of(catalog);
  catalog_ = std::make_shared<const EventCatalog>(std::move(catalog));
}

void PerfCollector::check_cpus() {
  restarted_cpus_.merge(counting_->cpu_watch.take_changes());
  if (restarted_cpus_.empty()) return;
  auto topology = Topology::read(context_.settings.paths.sysfs, topology_.choice);
  if (!topology) {
    context_.faults.report(Fault::topology, topology.error());
    return;
  }
  topology_ = std::move(*topology);
  log::info("CPUs have come or gone; counting on {}", topology_.cpus_of("software").size());
  lay_out();
}

void PerfCollector::mark_schedulable(const CounterGroup& group) {
  log::info("{} has got counters in a trial run, and is measured again", group.title());
  counting_->backends.mark_schedulable(group);
  const auto is_about_group = [&](const auto& shortfall) {
    return shortfall.unschedulable == group;
  };
  if (std::erase_if(plan_.shortfalls, is_about_group) > 0) lay_out();
}

void PerfCollector::lay_out() {
  layout_.update(plan_, topology_, context_.settings.perf.aggregate,
                 std::exchange(restarted_cpus_, {}));
  update_catalog();
  counting_->backends.apply_layout();
  follow_layout();
}

void PerfCollector::follow_layout() {
  counting_->uncore_groups = CpuGroupList(layout_.cpu_groups(PmuKind::uncore));
  counting_->uncore.keep_only(counting_->uncore_groups, Reach::all);
  open_uncore();
  const std::vector<CounterGroup> groups = plan_.all_groups();
  counting_->retrials.keep_only(groups);
  for (const CounterGroup& group : groups) {
    if (plan_.is_unschedulable(group)) counting_->retrials.add(group);
  }
  if (topology_.cpus_of("software").empty()) log::write(log::Level::warn, kNoChosenCpuOnline);
}

void PerfCollector::open_uncore() {
  counting_->uncore_lease = {};
  auto lease = context_.descriptors.take(counting_->uncore_groups.descriptors());
  totals_[&context_.tree.root()].set_counting(PmuKind::uncore, lease.has_value());
  if (!lease) {
    counting_->uncore.keep_only(CpuGroupList(), Reach::all);
    context_.faults.report(Fault::perf_open, system_error(EMFILE, "can't open the uncore events"));
    return;
  }
  counting_->uncore_lease = std::move(*lease);
  counting_->uncore.open_missing(counting_->uncore_groups, nullptr, Reach::all);
}

}  // namespace cgmeter
