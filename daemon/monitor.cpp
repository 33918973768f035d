#include "daemon/monitor.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "collectors/sched/collectors.h"
#include "collectors/stats/removals/removal_watch.h"
#include "config/load.h"

namespace cgmeter {
namespace {

/// Throws if an event that is being counted fails its trial in `next`: such a fault is transient.
void reject_lost_events(const PerfPlan& current, const PerfPlan& next) {
  for (const PerfPlan::Shortfall& shortfall : next.shortfalls) {
    if (shortfall.kind == PerfPlan::Shortfall::never_runs) continue;  // it stays in the plan
    // A named group may have been edited to need an event that this host lacks.
    if (!shortfall.named_group.empty() && shortfall.kind != PerfPlan::Shortfall::not_permitted)
      continue;
    for (const CounterGroup& group : current.all_groups()) {
      for (const CounterGroup::Member& member : group.members) {
        if (member.event != shortfall.events) continue;
        if (std::ranges::count(shortfall.refused, member.encoding) == 0) continue;
        throw std::runtime_error(member.event +
                                 " would no longer be counted: " + shortfall.why.text());
      }
    }
  }
}

Settings fitted(Settings settings, const MemoryBudget& memory) {
  memory.fit(settings);
  return settings;
}

}  // namespace

Monitor::Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
                 PerfKernel* kernel)
    : settings_(fitted(std::move(settings), memory_)),
      descriptors_(limits.pool),
      inventory_(settings_, loop, descriptors_, faults_) {
  status_.started = std::chrono::system_clock::now();
  status_.descriptor_limit = limits.process;
  if (settings_.collects("perf")) {
    const Hierarchy* hierarchy = inventory_.context().files.mounts().of(Controller::perf_event);
    if (kernel == nullptr && hierarchy != nullptr && hierarchy->real)
      kernel = &system_perf_kernel();
    auto perf = std::make_unique<PerfCollector>(inventory_.context(),
                                                load_perf_request(settings_.perf), kernel);
    perf_ = perf.get();
    collectors_.push_back({"perf", std::move(perf)});
  }
  for (NamedCollector& named : make_statistics_collectors(stats_context_)) {
    final_counts_.add_collector(*named.collector);
    collectors_.push_back(std::move(named));
  }
  if (wants_removals_watched(settings_) && has_real_cgroups()) watch_removals_by_bpf();
  if (wants_bpf_reads(settings_)) read_by_bpf();
  if (wants_scheduler_followed(settings_)) follow_scheduler();
  inventory_.add_observer(continuity_);
  if (settings_.collectors.size() > (perf_ != nullptr ? 1 : 0))
    inventory_.add_observer(final_counts_);
  for (const NamedCollector& named : collectors_) inventory_.add_observer(*named.collector);
  if (accounts_) inventory_.add_observer(*accounts_);
}

bool Monitor::has_real_cgroups() const {
  return std::ranges::all_of(inventory_.context().files.mounts().hierarchies(), &Hierarchy::real);
}

void Monitor::watch_removals_by_bpf() {
  auto source = watch_removals(inventory_.context());
  if (source) {
    final_counts_.use(std::move(*source));
    bpf_findings_.push_back({Finding::ok, "cgroups", "BPF takes their final counts at removal"});
  } else {
    const auto& [code, message, remedy] = source.error();
    bpf_findings_.push_back(to_finding(
        Finding::note, "cgroups",
        {code, "a cgroup that is removed at once may leave no final counts: " + message, remedy}));
  }
}

void Monitor::read_by_bpf() {
  if (!has_real_cgroups() || !stats_context_.proc.real()) return;
  auto reader = FigureReader::load(inventory_.context().files.mounts());
  if (reader) return stats_context_.figures.use(std::move(*reader));
  Error error = with_bpf_remedy(reader.error(), {}, settings_.paths);
  error.message.insert(0, "all statistics come from files, which costs more: ");
  bpf_findings_.push_back(to_finding(Finding::note, "cgroups", error));
}

void Monitor::follow_scheduler() {
  const CollectorContext& context = inventory_.context();
  const bool is_real = has_real_cgroups();
  auto program = is_real ? SchedProgram::load(context)
                         : Error{0, settings_.paths.cgroupfs + " is no cgroup filesystem"};
  if (program) accounts_.emplace(context, inventory_.workloads(), std::move(*program));
  scheduler_failure_ = program ? why_waits_are_untimed(settings_.paths) : program.error();
  std::vector<std::string> followed;
  std::vector<std::string> missing;
  for (const auto& [name, make, needs_waits] :
       {std::tuple{"contention", &make_contention_collector, true},
        {"peaks", &make_peaks_collector, false},
        {"latency", &make_latency_collector, true}}) {
    if (!settings_.collects(name)) continue;
    const bool works = accounts_ && !(needs_waits && scheduler_failure_);
    (works ? followed : missing).emplace_back(name);
    if (!works) continue;
    collectors_.push_back({name, make(settings_.sched, *accounts_)});
    final_counts_.add_keeper(*collectors_.back().collector);
  }
  if (!followed.empty()) {
    bpf_findings_.push_back(
        {Finding::ok, "scheduler", "BPF follows it for " + join(followed, ", ")});
  }
  if (!scheduler_failure_ || missing.empty()) return;
  const auto& [code, message, remedy] = *scheduler_failure_;
  const bool was_asked_for = settings_.collects("latency") || settings_.sched.load_average;
  const Finding::Level level = is_real ? Finding::warning : Finding::note;
  bpf_findings_.push_back(
      to_finding(was_asked_for ? Finding::failure : level, "scheduler",
                 {code, fmt::format("no series of {}: {}", join(missing, ", "), message), remedy}));
}

std::vector<Finding> Monitor::diagnose() const {
  std::vector<Finding> of_bpf = bpf_findings_;
  if (const auto names = stats_context_.figures.read_by_bpf(); !names.empty())
    of_bpf.push_back({Finding::ok, "cgroups", "BPF reads " + join(names, ", ")});
  return check_host(inventory_, perf_, of_bpf);
}

size_t Monitor::start() {
  inventory_.start();
  if (perf_ != nullptr) perf_->finish_opening();
  return inventory_.context().tree.tracked();
}

void Monitor::keep_events() {
  inventory_.add_observer(event_log_);
  stats_context_.on_oom_kills = [this](const Cgroup& cgroup, uint64_t kills) {
    event_log_.killed(cgroup, kills);
  };
}

std::vector<CgroupEvent> Monitor::events() {
  CollectorSet others = settings_.collectors;
  others.erase("oom");
  read(others);  // some changes are only found by looking
  return event_log_.list(Selector(settings_.selection));
}

std::vector<const Collector*> Monitor::collect(const Scrape& scrape, const CollectorSet& without) {
  // An idle workload's peak of memory is the working set that a reading finds.
  const bool wants_peaks = accounts_ && settings_.collects("peaks") && !without.contains("peaks");
  std::vector<const Collector*> skipped;
  std::set<const Family*> borrowed;
  status_.collectors.clear();
  for (const NamedCollector& named : collectors_) {
    const bool is_wanted = !without.contains(named.name);
    if (!is_wanted) skipped.push_back(named.collector.get());
    if (!is_wanted && !(wants_peaks && named.name == "memory")) continue;
    const size_t earlier = scrape.reading.families().size();
    const auto began = Clock::now();
    const auto error = faults_.run(named.name, [&] { named.collector->collect(scrape); });
    if (is_wanted) {
      status_.collectors.push_back({named.name, !error, Clock::now() - began});
    } else {
      for (const FamilySamples& added : std::span(scrape.reading.families()).subspan(earlier))
        borrowed.insert(added.family);
    }
  }
  if (!borrowed.empty())
    scrape.reading.keep_families([&](const Family& family) { return !borrowed.contains(&family); });
  return skipped;
}

std::shared_ptr<Reading> Monitor::read(const CollectorSet& without) {
  const std::vector<const Cgroup*> cgroups = inventory_.begin_reading();
  auto reading = std::make_shared<Reading>(inventory_.subjects_of(cgroups));

  reading->set_daemon_start(status_.started);
  std::vector<CgroupSamples> living;
  std::vector<CgroupSamples> lingering;
  for (SubjectIndex i = 0; i < cgroups.size(); ++i) {
    (cgroups[i]->removed ? lingering : living).push_back({*cgroups[i], *reading, i});
  }
  const Scrape scrape{++status_.readings, *reading, {inventory_.context(), living}, lingering};
  const std::vector<const Collector*> skipped = collect(scrape, without);
  for (const CgroupSamples& samples : lingering) final_counts_.add_to(samples, skipped);
  using Coverage = Continuity::Coverage;
  const Coverage partial = without.contains("network") ? Coverage::none : Coverage::network;
  if (!inventory_.reports_every_instance())
    continuity_.apply(*reading, cgroups, skipped.empty() ? Coverage::all : partial);
  inventory_.end_reading();

  if (perf_ != nullptr) status_.perf = perf_->backend_status();
  add_own_metrics(status_, inventory_.context(), *reading);
  return reading;
}

void Monitor::log_empty_selection() const {
  if (const auto error = why_nothing_is_selected(inventory_))
    log::write(log::Level::warn, error->text());
  for (const Error& error : extras_without_match(inventory_.context()))
    log::write(log::Level::warn, error.text());
}

void Monitor::log_setup() const {
  log::info("cgmeter {} on cgroup {} at {}", version(),
            inventory_.context().files.mounts().layout(), settings_.paths.cgroupfs);
  for (const std::string& note : settings_.notes) log::write(log::Level::info, note);
  for (const Error& warning : settings_.warnings) log::write(log::Level::warn, warning.text());
  for (const Finding& finding : bpf_findings_) {
    if (finding.level == Finding::ok) continue;
    log::write(finding.level == Finding::note ? log::Level::info : log::Level::warn,
               Error{0, finding.text, finding.remedy}.text());
  }
  if (const auto perf = perf_status()) {
    log::info("perf backend: {} ({})", backend_name(perf->backend.kind), perf->backend_reason);
    log_shortfalls(perf->plan);
  }
}

std::vector<std::shared_ptr<const Identity>> Monitor::cgroups() const {
  std::vector<std::shared_ptr<const Identity>> all;
  for_each_cgroup(inventory_.context().tree.root(),
                  [&](const Cgroup& cgroup) { all.push_back(cgroup.identity); });
  return all;
}

std::optional<PerfStatus> Monitor::perf_status() const {
  return perf_ != nullptr ? std::optional(perf_->status()) : std::nullopt;
}

void Monitor::post_fault(Fault reason, const Error& error) {
  post([this, reason, error] { faults_.count(reason, error); });
}

bool Monitor::reload(const std::function<Settings()>& load) {
  try {
    apply(fitted(load(), memory_));
    status_.last_reload_succeeded = true;
    log::info("reloaded the settings");
  } catch (const std::runtime_error& bad) {
    status_.last_reload_succeeded = false;
    log::error("keeping the old settings: {}", bad.what());
  }
  return status_.last_reload_succeeded;
}

void Monitor::apply(Settings fresh) {
  std::optional<PerfPlan> plan;
  if (perf_ != nullptr) {
    plan = perf_->prepare(load_perf_request(fresh.perf));

    reject_lost_events(perf_->plan(), *plan);  // nothing after this rejects the reload
  }

  if (const auto ignored = changes_that_need_restart(settings_, fresh); !ignored.empty()) {
    log::warn("not reloading {}: such changes need a restart", join(ignored, ", "));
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
  inventory_.select(settings_.selection);
  log_empty_selection();
}

}  // namespace cgmeter
