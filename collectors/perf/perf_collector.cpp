#include "collectors/perf/perf_collector.h"

#include "collectors/perf/choose_backend.h"
#include "collectors/perf/samples.h"

namespace cgmeter {
namespace {

Topology first_topology(const Paths& paths, bool needed) {
  auto topology = Topology::read(paths.sysfs);
  return topology || needed ? std::move(topology).or_throw() : Topology{};
}

}  // namespace

PerfCollector::PerfCollector(const CollectorContext& context, const PerfRequest& request,
                             PerfKernel* kernel)
    : context_(context),
      kernel_(kernel),
      topology_(first_topology(context.settings.paths, kernel != nullptr)),
      plan_(prepare(request)) {
  if (kernel_ == nullptr) {
    backend_reason_ = "the cgroups are not the kernel's";
    return;
  }
  cpu_watch_.emplace(context, *kernel_, [this] { follow_cpus(); });
  cpu_watch_->take_changes();
  layout_.update(plan_, topology_, context.settings.perf.aggregate, {});
  ChosenBackend chosen = choose_backend({context, *kernel_, layout_, tallies_});
  backend_ = std::move(chosen.backend);
  backend_reason_ = std::move(chosen.reason);
  backend_->follow_layout();
  open_uncore();
}

PerfPlan PerfCollector::prepare(const PerfRequest& request) const {
  return make_plan(request, topology_, context_.settings.paths, kernel_);
}

void PerfCollector::adopt(PerfPlan plan) {
  events_changed_ |= plan.groups != plan_.groups;
  plan_ = std::move(plan);
  if (backend_) lay_out();
}

void PerfCollector::finish_opening() {
  if (backend_) backend_->finish_opening();
}

void PerfCollector::added(Cgroup& cgroup) {
  if (backend_) backend_->added(cgroup);
}

void PerfCollector::changed(Cgroup& cgroup, std::string_view file) {
  if (backend_) backend_->changed(cgroup, file);
}

void PerfCollector::removed(Cgroup& cgroup) {
  if (backend_) backend_->removed(cgroup);
}

void PerfCollector::forget(const Cgroup& cgroup) {
  if (backend_) backend_->forget(cgroup);
  tallies_.erase(&cgroup);
}

void PerfCollector::collect(const Scrape& scrape, Reading& reading) {
  if (!backend_) return;
  follow_cpus();
  backend_->read();
  open_uncore();
  uncore_.read(tallies_[&context_.tree.root()], context_.faults);

  const auto now = Clock::now();
  const std::chrono::duration<double> interval = now - std::exchange(interval_start_, now);
  const bool some_began_late = std::exchange(events_changed_, false);
  for (auto& [cgroup, tally] : tallies_) tally.close_interval(layout_.series());
  for (const auto cgroups : {scrape.cgroups, scrape.departed}) {
    for (const Cgroup* cgroup : cgroups) {
      const Tally* counts = tally(*cgroup);
      if (counts == nullptr) continue;
      add_perf_samples(*cgroup, *counts, layout_, reading);
      if (cgroup->gone || some_began_late) continue;
      add_formula_samples(*cgroup, *counts, layout_, plan_.metrics, interval.count(), reading);
    }
  }
}

const Tally* PerfCollector::tally(const Cgroup& cgroup) const {
  const auto found = tallies_.find(&cgroup);
  return found == tallies_.end() ? nullptr : &found->second;
}

BackendStatus PerfCollector::status() const {
  return backend_ ? backend_->status() : BackendStatus{};
}

void PerfCollector::follow_cpus() {
  restarted_cpus_.merge(cpu_watch_->take_changes());
  if (restarted_cpus_.empty()) return;
  auto topology = Topology::read(context_.settings.paths.sysfs);
  if (!topology) {
    context_.faults.report(Fault::topology, topology.error());
    return;
  }
  topology_ = std::move(*topology);
  log::info("CPUs have come or gone; counting on {}", topology_.cpus.size());
  lay_out();
}

void PerfCollector::lay_out() {
  layout_.update(plan_, topology_, context_.settings.perf.aggregate,
                 std::exchange(restarted_cpus_, {}));
  backend_->follow_layout();
  open_uncore();
}

void PerfCollector::open_uncore() {
  const Sites& sites = layout_.sites(Pmu::uncore);
  Tally& machine = tallies_[&context_.tree.root()];
  uncore_.close_except(sites, machine, context_.faults);
  uncore_lease_ = {};
  auto lease = context_.descriptors.take(layout_.descriptors(Pmu::uncore));
  machine.set_counting(Pmu::uncore, lease.has_value());
  if (!lease) {
    uncore_.close_except({}, machine, context_.faults);
    context_.faults.report(Fault::perf_open, system_error(EMFILE, "can't open the uncore events"));
    return;
  }
  uncore_lease_ = std::move(*lease);
  uncore_.open_missing(sites, *kernel_, -1, machine, context_.faults);
}

}  // namespace cgmeter
