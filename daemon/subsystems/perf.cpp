#include "daemon/subsystems/perf.h"

#include <algorithm>

#include "base/log.h"
#include "config/perf_request.h"
#include "daemon/findings.h"
#include "daemon/own_metrics.h"

namespace cgmeter {
namespace {

constexpr Family kPerfBackendInfo{"cgmeter_perf_backend_info", Family::gauge, Family::count,
                                  "Always 1, with the perf backend in use."};
constexpr Family kPerfDescriptors{"cgmeter_perf_descriptors", Family::gauge, Family::count,
                                  "Perf events that the backend holds open."};
constexpr Family kPerfBpfEntries{"cgmeter_perf_bpf_entries", Family::gauge, Family::count,
                                 "Entries that the latest read took out of the BPF map."};

/// Rejects a reload, by throwing, if an event that is being counted failed its trial open in
/// `next`. The same event has opened before, so the failure is transient.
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

}  // namespace

PerfSubsystem::PerfSubsystem(const CollectorContext& context, PerfSettings& settings,
                             Instruments& instruments, PerfKernel* kernel)
    : context_(context), settings_(settings), instruments_(instruments), kernel_(kernel) {
  const Hierarchy* hierarchy = context.files.mounts().of(Controller::perf_event);
  if (kernel_ == nullptr && hierarchy != nullptr && hierarchy->real)
    kernel_ = &system_perf_kernel();
}

std::vector<NamedCollector> PerfSubsystem::make_collectors() {
  std::vector<NamedCollector> collectors;
  if (!context_.settings.collects("perf")) return collectors;
  auto perf = std::make_unique<PerfCollector>(context_, load_perf_request(settings_), kernel_);
  collector_ = perf.get();
  collectors.push_back({"perf", std::move(perf)});
  return collectors;
}

void PerfSubsystem::finish_starting() {
  if (collector_ != nullptr) collector_->finish_opening();
}

std::function<void()> PerfSubsystem::prepare_reload(const Settings& fresh) {
  PerfSettings next = fresh.perf;
  next.backend = settings_.backend;
  next.bpf_entries = settings_.bpf_entries;
  if (collector_ == nullptr) return [this, next] { settings_ = next; };
  const PerfPlan plan = collector_->prepare(load_perf_request(fresh.perf));
  reject_lost_events(collector_->plan(), plan);
  return [this, next, plan] {
    settings_ = next;
    collector_->adopt(plan);
  };
}

void PerfSubsystem::describe(Reading& /*reading*/) {
  const BackendStatus status =
      collector_ != nullptr ? collector_->backend_status() : BackendStatus();
  instruments_.set_only(kPerfBackendInfo, 1, {{"backend", backend_name(status.kind)}});
  instruments_.set(kPerfDescriptors, status.descriptors);
  instruments_.set(kCgroupsSkipped, status.cgroups_waiting, {{"reason", "descriptors"}});
  if (status.uses_bpf()) instruments_.set(kPerfBpfEntries, status.bpf_entries);
}

void PerfSubsystem::log_setup() const {
  if (collector_ == nullptr) return;
  const PerfStatus status = collector_->status();
  log::info("perf backend: {} ({})", backend_name(status.backend.kind), status.backend_reason);
}

void PerfSubsystem::diagnose(std::vector<Finding>& findings) const {
  check_perf(context_, collector_, findings);
}

}  // namespace cgmeter
