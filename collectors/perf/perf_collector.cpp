#include "collectors/perf/perf_collector.h"

#include <algorithm>

#include "base/log.h"
#include "collectors/perf/bpf_backend.h"
#include "collectors/perf/cgroup_backend.h"

namespace cgmeter {
namespace {

Topology first_topology(const Paths& paths, bool needed) {
  auto topology = Topology::read(paths.sysfs);
  return topology || needed ? std::move(topology).or_throw() : Topology{};
}

}  // namespace

size_t descriptor_budget(const CollectorContext& host) {
  return std::min<size_t>(host.settings.perf.max_descriptors, host.descriptors.capacity());
}

PerfCollector::PerfCollector(const CollectorContext& context, const PerfRequest& request,
                             PerfKernel* kernel)
    : context_(context),
      kernel_(kernel),
      topology_(first_topology(context.settings.paths, kernel != nullptr)),
      plan_(prepare(request)) {
  if (kernel_ == nullptr) {
    backend_reason_ = "the cgroups are not the kernel's";
    update_catalog();
    return;
  }
  cpu_watch_.emplace(context, *kernel_, [this] { check_cpus(); });
  cpu_watch_->take_changes();
  layout_.update(plan_, topology_, context.settings.perf.aggregate, {});
  choose_backend();
  backend_->apply_layout();
  open_uncore();
  update_catalog();
}

void PerfCollector::choose_backend() {
  constexpr size_t kCgroupsToFit = 500;
  const BackendContext context{context_, *kernel_, layout_, totals_};
  const BackendChoice choice = context_.settings.perf.backend;
  const size_t needed = kCgroupsToFit * layout_.descriptors_per_container();
  const size_t budget = descriptor_budget(context_);
  if (choice != BackendChoice::automatic) {
    backend_reason_ = "--perf.backend says so";
  } else if (needed == 0) {
    backend_reason_ = "there is nothing to count for cgroups";
  } else {
    backend_reason_ = fmt::format("{} cgroups would take {} descriptors, and the budget is {}",
                                  kCgroupsToFit, needed, budget);
  }
  if (choice == BackendChoice::bpf || (choice == BackendChoice::automatic && needed > budget)) {
    auto bpf = BpfBackend::create(context);
    if (bpf) {
      backend_ = std::move(*bpf);
      return;
    }
    if (choice == BackendChoice::bpf) {
      const auto& [code, message, remedy] = bpf.error();
      throw BpfUnavailable(
          {code, "--perf.backend=bpf: " + message,
           remedy + (remedy.empty() ? "" : ". ") + "Or use --perf.backend=cgroup"});
    }
    backend_reason_ += ", but BPF is not available: " + bpf.error().text();
  }
  backend_ = std::make_unique<CgroupBackend>(context);
}

PerfPlan PerfCollector::prepare(const PerfRequest& request) const {
  return make_plan(request, topology_, context_.settings.paths, kernel_);
}

void PerfCollector::adopt(PerfPlan plan) {
  if (plan.groups != plan_.groups || context_.settings.perf.aggregate != layout_.aggregation())
    ++generation_;
  plan_ = std::move(plan);
  if (backend_) return lay_out();
  update_catalog();
}

void PerfCollector::finish_opening() {
  if (backend_) backend_->finish_opening();
}

void PerfCollector::added(const Cgroup& cgroup) {
  if (backend_) backend_->added(cgroup);
}

void PerfCollector::changed(const Cgroup& cgroup, std::string_view file) {
  if (backend_) backend_->changed(cgroup, file);
}

void PerfCollector::removed(const Cgroup& cgroup) {
  if (backend_) backend_->removed(cgroup);
}

void PerfCollector::forget(const Cgroup& cgroup) {
  if (backend_) backend_->forget(cgroup);
  totals_.erase(&cgroup);
}

void PerfCollector::collect(const Scrape& scrape) {
  if (backend_) {
    check_cpus();
    backend_->read();
    open_uncore();
    uncore_.read(totals_[&context_.tree.root()], context_.faults);
  }
  auto counts = std::make_shared<EventCounts>(EventCounts{Clock::now(), catalog_});
  for (auto& [cgroup, totals] : totals_)
    counts->rows[cgroup->instance].cells = totals.scale(layout_.series());
  for (const CgroupSamples& samples : scrape.cgroups) {
    counts->rows[samples.cgroup.instance].in_perf_hierarchy =
        context_.files.has(samples.cgroup, Controller::perf_event);
  }

  const auto earlier = history_.baseline(counts->time, context_.settings.perf.window);
  set_ratios(*earlier, *counts);
  latest_ = counts;
  history_.offer(counts, context_.settings.perf.window);
  scrape.reading.set_events(std::move(counts));
  add_perf_samples(*earlier, scrape.reading);
}

PerfStatus PerfCollector::status() const {
  return {plan_,
          topology_,
          backend_status(),
          backend_reason_,
          layout_.descriptors_per_container(),
          !layout_.sites(PmuKind::core).empty()};
}

std::optional<Error> PerfCollector::try_bpf() const {
  TotalsByCgroup unused;
  const auto backend = BpfBackend::create({context_, system_perf_kernel(), layout_, unused});
  return backend ? std::nullopt : std::optional(backend.error());
}

void PerfCollector::update_catalog() {
  const std::vector<PerfSeries>& series = layout_.series();
  EventCatalog catalog{
      {}, {series.begin(), series.end()}, plan_.metrics, topology_.cpus, generation_};
  for (const std::string& name : plan_.events) {
    const auto found = std::ranges::find_if(
        series, [&](const PerfSeries& each) { return each.wanted && each.event == name; });
    catalog.events.push_back(
        {name, found != series.end() ? std::optional(found->kind) : std::nullopt});
  }
  catalog_ = std::make_shared<const EventCatalog>(std::move(catalog));
}

void PerfCollector::check_cpus() {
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
  backend_->apply_layout();
  open_uncore();
  update_catalog();
}

void PerfCollector::open_uncore() {
  const Sites& sites = layout_.sites(PmuKind::uncore);
  EventTotals& machine = totals_[&context_.tree.root()];
  uncore_.close_except(sites, machine, context_.faults);
  uncore_lease_ = {};
  auto lease = context_.descriptors.take(layout_.descriptors(PmuKind::uncore));
  machine.set_counting(PmuKind::uncore, lease.has_value());
  if (!lease) {
    uncore_.close_except({}, machine, context_.faults);
    context_.faults.report(Fault::perf_open, system_error(EMFILE, "can't open the uncore events"));
    return;
  }
  uncore_lease_ = std::move(*lease);
  uncore_.open_missing(sites, *kernel_, -1, machine, context_.faults);
}

}  // namespace cgmeter
