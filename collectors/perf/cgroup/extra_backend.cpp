#include "collectors/perf/cgroup/extra_backend.h"

#include <algorithm>

#include "collectors/perf/bpf/bpf_backend.h"

namespace cgmeter {

ExtraBackend::ExtraBackend(const BackendContext& context, Opener& opener)
    : context_(context),
      opener_(opener),
      shared_([this] { reopen_shared(); }),
      anchors_(context_, [this] { return anchored_groups(); }) {}

void ExtraBackend::Chosen::opened() {
  backend.shared_.open(bundle->shared);
  if (!totals().extras() || *totals().extras() != *bundle->events)
    totals().set_extras(bundle->events);
}

void ExtraBackend::changed(const Cgroup& cgroup, std::string_view file) {
  if (file.empty()) match(cgroup, cgroup.found_at_start ? Reach::all : Reach::housekeeping);
}

void ExtraBackend::named(const Cgroup& cgroup) {
  if (cgroup.removed) return;
  if (!is_sandbox(cgroup)) return match(cgroup, Reach::housekeeping);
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
  anchors_.hold(anchored_groups());
  anchors_.release_later();
  if (bpf_ != nullptr) bpf_->set_extras(shared_.cpu_groups());
}

void ExtraBackend::read() {
  shared_.close_idle(shared_in_use(), Clock::now());
}

// An event that appears in several of the entries is counted once, in the group of the first such
// entry.
std::shared_ptr<const ExtraBackend::Bundle> ExtraBackend::bundle_for(const Entries& entries) {
  if (auto known = bundles_[entries].lock()) return known;
  std::erase_if(bundles_, [](const auto& each) { return each.second.expired(); });
  CpuGroups cpu_groups;
  SharedExtras::Events shared;
  ExtraEvents events;
  std::set<std::pair<int, std::string>> taken;  // by CPU and event
  for (const size_t entry : entries) {
    const Layout::Extra& extra = context_.layout.extras()[entry];
    for (const GroupMetric& metric : extra.plan.metrics) events.named_groups.insert(metric.group);
    for (const auto& whole : extra.cpu_groups) {
      CpuGroup cpu_group = *whole;
      for (size_t i = 0; i < cpu_group.slots.size(); ++i) {
        const std::string& event = cpu_group.group.members[i].event;
        events.events.insert(event);
        if (cpu_group.slots[i] == kNoSlot) continue;
        if (shared_.has(event)) shared.insert(event);
        if (shared_.has(event) || !taken.emplace(cpu_group.cpu, event).second)
          cpu_group.slots[i] = kNoSlot;
      }
      if (std::ranges::any_of(cpu_group.slots, [](Slot slot) { return slot != kNoSlot; })) {
        cpu_groups.push_back(std::make_shared<const CpuGroup>(std::move(cpu_group)));
      }
    }
  }
  auto bundle = std::make_shared<const Bundle>(
      Bundle{CpuGroupList(std::move(cpu_groups)), std::move(shared),
             std::make_shared<const ExtraEvents>(std::move(events))});
  bundles_[entries] = bundle;
  return bundle;
}

std::set<const ExtraBackend::Bundle*> ExtraBackend::bundles_in_use() const {
  std::set<const Bundle*> bundles;
  for (const auto& [cgroup, chosen] : chosen_) bundles.insert(chosen.bundle.get());
  return bundles;
}

CpuGroups ExtraBackend::anchored_groups() const {
  CpuGroups cpu_groups = shared_.cpu_groups();
  if (context_.layout.has_isolated_cpus()) {
    for (const Layout::Extra& extra : context_.layout.extras())
      cpu_groups.insert(cpu_groups.end(), extra.cpu_groups.begin(), extra.cpu_groups.end());
  }
  for (const Bundle* bundle : bundles_in_use()) {
    cpu_groups.insert(cpu_groups.end(), bundle->cpu_groups.cpu_groups().begin(),
                      bundle->cpu_groups.cpu_groups().end());
  }
  return cpu_groups;
}

SharedExtras::Events ExtraBackend::shared_in_use() const {
  SharedExtras::Events events;
  for (const Bundle* bundle : bundles_in_use()) {
    events.insert(bundle->shared.begin(), bundle->shared.end());
  }
  return events;
}

void ExtraBackend::reopen_shared() {
  anchors_.hold(shared_.cpu_groups());
  bpf_->set_extras(shared_.cpu_groups());
  bpf_->apply_layout();
  anchors_.release_later();
}

void ExtraBackend::match(const Cgroup& cgroup, Reach reach) {
  const bool can_count = cgroup.selected && context_.cgroup_id(cgroup) != 0;
  Entries entries;
  for (size_t i = 0; can_count && i < matchers_.size(); ++i) {
    if (matchers_[i].matches(cgroup)) entries.push_back(i);
  }
  if (entries.empty()) {
    if (close(cgroup, reach)) context_.totals[&cgroup].set_extras(nullptr);
    return;
  }
  Chosen& chosen = chosen_.try_emplace(&cgroup, *this, cgroup).first->second;
  const auto bundle = bundle_for(entries);
  const bool is_new_bundle = std::exchange(chosen.bundle, bundle) != bundle;
  opener_.follow(chosen);
  if (!is_new_bundle) return;
  chosen.keep_only(bundle->cpu_groups, reach);
  anchors_.release_later();
  opener_.release(chosen);  // so that after a reload the oldest cgroups get descriptors first
  opener_.enqueue(chosen, reach);
}

bool ExtraBackend::close(const Cgroup& cgroup, Reach reach) {
  const auto chosen = chosen_.extract(&cgroup);
  if (!chosen) return false;
  opener_.remove(chosen.mapped(), reach);
  anchors_.release_later();
  return true;
}

}  // namespace cgmeter
