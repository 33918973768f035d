#include "daemon/monitor.h"

#include "base/log.h"

namespace cgmeter {
namespace {

/// An event that is being counted, and fails its trial now, has met a fault that may pass.
void refuse_to_lose_events(const PerfPlan& current, const PerfPlan& next) {
  for (const PerfPlan::Shortfall& shortfall : next.shortfalls) {
    if (shortfall.kind == PerfPlan::Shortfall::never_runs) continue;  // it stays in the plan
    // A named group may have been changed to want what this host lacks.
    if (!shortfall.named_group.empty() && shortfall.kind != PerfPlan::Shortfall::not_permitted)
      continue;
    for (const CounterGroup& group : current.groups) {
      for (const CounterGroup::Member& member : group.members) {
        if (member.event != shortfall.events) continue;
        throw std::runtime_error(member.event +
                                 " would no longer be counted: " + shortfall.why.text());
      }
    }
  }
}

}  // namespace

Monitor::Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
                 PerfKernel* kernel)
    : settings_(std::move(settings)),
      descriptors_(limits.pool),
      mounts_(Mounts::find(settings_.paths).or_throw()),
      mount_table_(settings_.paths),
      selector_(settings_.selection),
      files_(mounts_, descriptors_, settings_.cgroups.kept_files, faults_),
      tree_(mounts_, loop, faults_, settings_.cgroups.max_tracked, *this,
            [this](std::unique_ptr<Cgroup> cgroup) { departed_.add(std::move(cgroup)); }),
      departed_(loop, settings_.cgroups.linger,
                [this](const Cgroup& cgroup) {
                  if (last_look_) last_look_(cgroup);
                  for (const NamedCollector& named : collectors_) named.collector->forget(cgroup);
                }),
      naming_(settings_, mount_table_, loop, faults_),
      context_{settings_, tree_, files_, mount_table_, loop, descriptors_, faults_} {
  status_.started = std::chrono::system_clock::now();
  status_.descriptor_limit = limits.process;
  if (settings_.collects("perf")) {
    const Hierarchy* hierarchy = mounts_.of(Controller::perf_event);
    if (kernel == nullptr && hierarchy != nullptr && hierarchy->real)
      kernel = &system_perf_kernel();
    auto perf =
        std::make_unique<PerfCollector>(context_, load_perf_request(settings_.perf), kernel);
    perf_ = perf.get();
    collectors_.push_back({"perf", std::move(perf)});
  }
  for (NamedCollector& named : make_statistics_collectors(context_)) {
    collectors_.push_back(std::move(named));
  }
}

void Monitor::start() {
  tree_.start();
  if (wanted_) refresh_names();
  if (perf_ != nullptr) perf_->finish_opening();
}

std::shared_ptr<const Reading> Monitor::read() {
  tree_.catch_up();
  refresh_names();

  auto reading = std::make_shared<Reading>();
  std::vector<Cgroup*> cgroups;
  for_each_cgroup(tree_.root(), [&](Cgroup& cgroup) {
    if (cgroup.selected && !naming_.is_held(cgroup)) cgroups.push_back(&cgroup);
  });
  std::vector<Cgroup*> departed = departed_.list();
  std::erase_if(departed, [&](const Cgroup* cgroup) { return !cgroup->selected; });
  for (const auto* list : {&cgroups, &departed}) {
    for (Cgroup* cgroup : *list) cgroup->subject = reading->add_subject(cgroup->names);
  }

  const Scrape scrape{++status_.readings, cgroups, departed, std::chrono::system_clock::now()};
  status_.collectors.clear();
  for (const NamedCollector& named : collectors_) {
    status_.collectors.push_back(run(named, scrape, *reading));
  }
  status_.cgroups_tracked = tree_.tracked();
  status_.cgroups_over_limit = tree_.skipped();
  status_.kept_files = files_.kept_files();
  status_.perf = perf_ != nullptr ? perf_->status() : BackendStatus{};
  reading->add_text(format_own_metrics(status_, faults_));
  return reading;
}

void Monitor::refresh_names() {
  naming_.refresh(tree_.root());
  if (!wanted_) return;
  for_each_cgroup(tree_.root(), [&](Cgroup& cgroup) {
    if (!cgroup.selected || naming_.is_held(cgroup) || wanted_(cgroup)) return;
    cgroup.selected = false;
    changed(cgroup, {});
  });
}

OwnStatus::CollectorRun Monitor::run(const NamedCollector& named, const Scrape& scrape,
                                     Reading& reading) {
  const auto began = Clock::now();
  const auto error = faults_.run(named.name, [&] { named.collector->collect(scrape, reading); });
  return {named.name, !error, Clock::now() - began};
}

void Monitor::reload(const std::function<Settings()>& load) {
  try {
    apply(load());
    status_.last_reload_succeeded = true;
    log::info("reloaded the settings");
  } catch (const std::runtime_error& bad) {
    status_.last_reload_succeeded = false;
    log::error("keeping the old settings: {}", bad.what());
  }
}

void Monitor::apply(Settings fresh) {
  std::optional<PerfPlan> plan;
  if (perf_ != nullptr) {
    plan = perf_->prepare(load_perf_request(fresh.perf));

    refuse_to_lose_events(perf_->plan(), *plan);  // the last step that can refuse
  }

  if (fresh.web != settings_.web || fresh.paths != settings_.paths ||
      fresh.cgroups != settings_.cgroups || fresh.runtime != settings_.runtime ||
      fresh.collectors != settings_.collectors ||
      fresh.machine_id_files != settings_.machine_id_files ||
      fresh.perf.backend != settings_.perf.backend ||
      fresh.perf.bpf_entries != settings_.perf.bpf_entries) {
    log::warn(
        "only events, their aggregation and budget, filters and log settings are reloaded; "
        "other changes need a restart");
  }
  log::configure(fresh.log_level, fresh.log_format);
  fresh.perf.backend = settings_.perf.backend;
  fresh.perf.bpf_entries = settings_.perf.bpf_entries;
  settings_.perf = std::move(fresh.perf);
  if (plan) {
    log_shortfalls(*plan);
    perf_->adopt(std::move(*plan));
  }
  settings_.selection = std::move(fresh.selection);
  selector_ = Selector(settings_.selection);
  for_each_cgroup(tree_.root(), [&](Cgroup& cgroup) {
    if (cgroup.selected == selector_.selects(cgroup)) return;
    cgroup.selected = !cgroup.selected;
    changed(cgroup, {});
  });
  for (Cgroup* cgroup : departed_.list()) cgroup->selected = selector_.selects(*cgroup);
}

void Monitor::added(Cgroup& cgroup) {
  departed_.end_stay(cgroup.id);
  cgroup.selected = selector_.selects(cgroup);
  naming_.added(cgroup);
  for (const NamedCollector& named : collectors_) named.collector->added(cgroup);
}

void Monitor::changed(Cgroup& cgroup, std::string_view file) {
  files_.changed(cgroup, file);
  naming_.changed(cgroup, file);
  for (const NamedCollector& named : collectors_) named.collector->changed(cgroup, file);
}

void Monitor::removed(Cgroup& cgroup) {
  files_.removed(cgroup);
  naming_.removed(cgroup);
  for (const NamedCollector& named : collectors_) named.collector->removed(cgroup);
}

}  // namespace cgmeter
