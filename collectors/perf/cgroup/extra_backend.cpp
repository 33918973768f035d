#include "collectors/perf/cgroup/extra_backend.h"

#include <algorithm>

#include "collectors/kernel/cgroup_parse.h"
#include "collectors/perf/bpf/bpf_backend.h"

namespace cgmeter {
namespace {

constexpr std::chrono::milliseconds kExtraOpeningSlice{5};
constexpr size_t kExtraBudgetDivisor = 4;

}  // namespace

ExtraBackend::ExtraBackend(const BackendContext& context)
    : context_(context),
      shared_([this] { reopen_shared(); }),
      anchors_(context_, [this] { return anchored_sites(); }),
      open_timer_(
          context.host.loop, [this] { open_queued(kExtraOpeningSlice); }, Urgency::urgent) {}

void ExtraBackend::changed(const Cgroup& cgroup, std::string_view file) {
  if (file.empty()) return match(cgroup, cgroup.found_at_start ? Reach::all : Reach::housekeeping);
  const auto found = chosen_.find(&cgroup);
  if (found != chosen_.end() && !found->second.complete && moves_tasks(file)) {
    enqueue(cgroup, Reach::housekeeping);
  }
}

void ExtraBackend::named(const Cgroup& cgroup) {
  if (cgroup.removed) return;
  if (!is_pod_sandbox(cgroup)) return match(cgroup, Reach::housekeeping);
  for (const auto& [name, sibling] : cgroup.parent->children) match(*sibling, Reach::housekeeping);
}

void ExtraBackend::removed(const Cgroup& cgroup) {
  close(cgroup, Reach::housekeeping);
}

void ExtraBackend::apply_layout() {
  matchers_.clear();
  bundles_.clear();
  shared_.take_from(
      bpf_ != nullptr ? std::span(context_.layout.extras()) : std::span<const Layout::Extra>(),
      context_.layout.has_isolated_cpus());
  for (const Layout::Extra& extra : context_.layout.extras())
    matchers_.emplace_back(extra.plan.match);
  for_each_cgroup(context_.host.tree.root(),
                  [&](const Cgroup& cgroup) { match(cgroup, Reach::all); });
  shared_.reset_to(shared_in_use());
  anchors_.hold(anchored_sites());
  anchors_.release_later();
  if (bpf_ != nullptr) bpf_->set_extras(shared_.sites());
}

void ExtraBackend::finish_opening() {
  open_queued(std::chrono::hours(1));
}

void ExtraBackend::wake(const CounterGroup& group) {
  for (auto& [cgroup, chosen] : chosen_) {
    if (chosen.sites.wake(group)) enqueue(*cgroup, Reach::housekeeping);
  }
}

void ExtraBackend::read() {
  std::vector<const Cgroup*> cgroups;  // a copy, as they come and go in keep_up()
  for (const auto& [cgroup, chosen] : chosen_) {
    cgroups.push_back(cgroup);
    if (!chosen.complete) enqueue(*cgroup, Reach::all);
  }
  open_queued(kExtraOpeningSlice);
  shared_.close_idle(shared_in_use(), Clock::now());
  for (const Cgroup* cgroup : cgroups) {
    context_.host.keep_up();
    const auto found = chosen_.find(cgroup);
    if (found == chosen_.end()) continue;
    found->second.sites.read();
    if (found->second.sites.rest_blockers()) enqueue(*cgroup, Reach::all);
  }
}

BackendUsage ExtraBackend::usage() const {
  const auto is_waiting = [](const auto& entry) { return entry.second.waiting; };
  return {descriptors_, static_cast<size_t>(std::ranges::count_if(chosen_, is_waiting))};
}

// An event that several of the entries have is counted in the first.
std::shared_ptr<const ExtraBackend::Bundle> ExtraBackend::bundle_for(const Entries& entries) {
  if (auto known = bundles_[entries].lock()) return known;
  std::erase_if(bundles_, [](const auto& each) { return each.second.expired(); });
  Sites sites;
  SharedExtras::Events shared;
  ExtraEvents events;
  std::set<std::pair<int, std::string>> taken;  // by CPU and event
  for (const size_t entry : entries) {
    const Layout::Extra& extra = context_.layout.extras()[entry];
    for (const GroupMetric& metric : extra.plan.metrics) events.named_groups.insert(metric.group);
    for (const auto& whole : extra.sites) {
      Site site = *whole;
      for (size_t i = 0; i < site.slots.size(); ++i) {
        const std::string& event = site.group.members[i].event;
        events.events.insert(event);
        if (site.slots[i] == kNoSlot) continue;
        if (shared_.has(event)) shared.insert(event);
        if (shared_.has(event) || !taken.emplace(site.cpu, event).second) site.slots[i] = kNoSlot;
      }
      if (std::ranges::any_of(site.slots, [](Slot slot) { return slot != kNoSlot; })) {
        sites.push_back(std::make_shared<const Site>(std::move(site)));
      }
    }
  }
  auto bundle = std::make_shared<const Bundle>(
      Bundle{SiteList(std::move(sites)), std::move(shared),
             std::make_shared<const ExtraEvents>(std::move(events))});
  bundles_[entries] = bundle;
  return bundle;
}

std::set<const ExtraBackend::Bundle*> ExtraBackend::bundles_in_use() const {
  std::set<const Bundle*> bundles;
  for (const auto& [cgroup, chosen] : chosen_) bundles.insert(chosen.bundle.get());
  return bundles;
}

Sites ExtraBackend::anchored_sites() const {
  Sites sites = shared_.sites();
  if (context_.layout.has_isolated_cpus()) {
    for (const Layout::Extra& extra : context_.layout.extras())
      sites.insert(sites.end(), extra.sites.begin(), extra.sites.end());
  }
  for (const Bundle* bundle : bundles_in_use()) {
    sites.insert(sites.end(), bundle->sites.sites().begin(), bundle->sites.sites().end());
  }
  return sites;
}

SharedExtras::Events ExtraBackend::shared_in_use() const {
  SharedExtras::Events events;
  for (const Bundle* bundle : bundles_in_use()) {
    events.insert(bundle->shared.begin(), bundle->shared.end());
  }
  return events;
}

void ExtraBackend::reopen_shared() {
  anchors_.hold(shared_.sites());
  bpf_->set_extras(shared_.sites());
  bpf_->apply_layout();
  anchors_.release_later();
}

void ExtraBackend::match(const Cgroup& cgroup, Reach reach) {
  const uint64_t inode = context_.cgroup_id(cgroup);
  Entries entries;
  for (size_t i = 0; cgroup.selected && inode != 0 && i < matchers_.size(); ++i) {
    if (matchers_[i].matches(cgroup)) entries.push_back(i);
  }
  const auto known = chosen_.find(&cgroup);
  if (known != chosen_.end() && (entries.empty() || known->second.inode != inode)) {
    close(cgroup, reach);
    context_.totals[&cgroup].set_extras(nullptr);
  }
  if (entries.empty()) return;

  Chosen& chosen =
      chosen_.try_emplace(&cgroup, Chosen{{context_, context_.totals[&cgroup]}}).first->second;
  const auto bundle = bundle_for(entries);
  if (std::exchange(chosen.bundle, bundle) == bundle) return;
  chosen.inode = inode;
  chosen.sites.keep_only(bundle->sites, reach);
  anchors_.release_later();
  descriptors_ -= std::exchange(chosen.lease, {}).count();  // the oldest take theirs first
  enqueue(cgroup, reach);
}

void ExtraBackend::enqueue(const Cgroup& cgroup, Reach reach) {
  Chosen& chosen = chosen_.at(&cgroup);
  chosen.reach = std::max(chosen.reach, reach);
  pending_[cgroup.instance] = &cgroup;
  open_timer_.arm({});
}

void ExtraBackend::open_queued(Clock::duration time) {
  const auto deadline = Clock::now() + time;
  while (!pending_.empty()) {
    const Cgroup& cgroup = *pending_.extract(pending_.begin()).mapped();
    open(cgroup, chosen_.at(&cgroup));
    if (Clock::now() >= deadline) return open_timer_.arm({});
  }
}

void ExtraBackend::open(const Cgroup& cgroup, Chosen& chosen) {
  const Reach reach = std::exchange(chosen.reach, Reach::housekeeping);
  EventTotals& totals = context_.totals[&cgroup];
  const size_t needed = chosen.bundle->sites.descriptors();
  descriptors_ -= std::exchange(chosen.lease, {}).count();
  auto lease = descriptors_ + needed <= descriptor_budget(context_.host) / kExtraBudgetDivisor
                   ? context_.host.descriptors.take(needed)
                   : std::nullopt;
  chosen.complete = false;
  if (!lease) {
    if (!std::exchange(chosen.waiting, true)) {
      context_.host.faults.count(
          Fault::perf_budget,
          {EMFILE, "too few descriptors for all that perf.extra chooses",
           "It gets a quarter of the budget: choose fewer containers or events, or raise "
           "--perf.max-descriptors and the limit on open files"});
    }
    chosen.sites.keep_only(SiteList(), reach);
    totals.set_extras(nullptr);
    return;
  }
  chosen.waiting = false;
  chosen.lease = std::move(*lease);
  descriptors_ += needed;
  anchors_.hold(chosen.bundle->sites.sites());
  const auto unopened = chosen.sites.open_missing(chosen.bundle->sites, &cgroup, reach);
  shared_.open(chosen.bundle->shared);
  chosen.complete = !unopened.failed && !unopened.out_of_reach;
  if (!totals.extras() || *totals.extras() != *chosen.bundle->events) {
    totals.set_extras(chosen.bundle->events);
  }
}

void ExtraBackend::close(const Cgroup& cgroup, Reach reach) {
  const auto chosen = chosen_.extract(&cgroup);
  if (!chosen) return;
  chosen.mapped().sites.keep_only(SiteList(), reach);
  descriptors_ -= chosen.mapped().lease.count();
  pending_.erase(cgroup.instance);
  anchors_.release_later();
}

}  // namespace cgmeter
