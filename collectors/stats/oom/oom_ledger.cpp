#include "collectors/stats/oom/oom_ledger.h"

#include <algorithm>

#include "base/files.h"

namespace cgmeter {
namespace {

/// The most removed cgroups that are remembered, so that an OOM kill that is noticed late can still
/// be attributed to one. At the limit, the oldest is dropped.
constexpr size_t kMaxRemovedLeaves = 256;

}  // namespace

uint64_t OomLedger::MonotonicCount::update(Number count) {
  readable = count.has_value();
  if (!count) return 0;
  was_read = true;
  const uint64_t rise = *count >= last ? *count - last : *count;
  last = *count;
  total += rise;
  return rise;
}

void OomLedger::set_own(const Cgroup& cgroup, Number kills) {
  Account& account = accounts_[&cgroup];
  if (kills) account.read_round = round_;
  const bool are_old =
      !account.own.was_read && (cgroup.found_at_start || cgroup.old_directories > 0);
  const uint64_t rise = account.own.update(kills);
  if (rise == 0) return;
  if (!are_old) observers_.killed(owner_of(cgroup), rise);
  mark_accounted(cgroup, rise);
  if (const Cgroup& owner = owner_of(cgroup); &owner != &cgroup) accounts_[&owner].adopted += rise;
}

void OomLedger::set_subtree(const Cgroup& cgroup, Number kills) {
  accounts_[&cgroup].subtree.update(kills);
}

bool OomLedger::settle(const Cgroup& root, Clock::time_point now, bool tree_is_current) {
  return settle_subtree(root, now, tree_is_current) > 0;
}

void OomLedger::removed(const Cgroup& cgroup) {
  const auto account = accounts_.find(&cgroup);
  if (account == accounts_.end()) return;
  const Cgroup& owner = owner_of(cgroup);
  account->second.was_part = &owner != &cgroup;
  const auto is_below = [&](const RemovedLeaf& other) { return lies_below(other.id, cgroup.id); };
  if (std::any_of(removed_.begin(), removed_.end(), is_below)) return;
  if (removed_.size() == kMaxRemovedLeaves) removed_.erase(removed_.begin());
  removed_.push_back({cgroup.id, owner.id, &owner, account->second.read_round});
}

void OomLedger::forget(const Cgroup& cgroup) {
  for (RemovedLeaf& leaf : removed_) {
    if (leaf.owner == &cgroup) leaf.owner = nullptr;
  }
}

Number OomLedger::kills(const Cgroup& cgroup) const {
  const auto found = accounts_.find(&cgroup);
  if (found == accounts_.end()) return std::nullopt;
  const Account& account = found->second;
  if (account.was_part || &owner_of(cgroup) != &cgroup) return std::nullopt;
  const uint64_t total = account.own.total + account.adopted;
  const bool known = account.own.readable || (cgroup.is_root() && account.subtree.readable);
  return known || total > 0 ? Number(total) : std::nullopt;
}

Number OomLedger::kills_below(const Cgroup& cgroup) const {
  const auto found = accounts_.find(&cgroup);
  const bool is_known = found != accounts_.end() && found->second.subtree.readable;
  return is_known ? Number(found->second.subtree.total) : std::nullopt;
}

/// Returns the pending kills at or below `cgroup`.
uint64_t OomLedger::settle_subtree(const Cgroup& cgroup, Clock::time_point now,
                                   bool may_attribute) {
  uint64_t below = 0;
  for (const auto& [name, child] : cgroup.children)
    below += settle_subtree(*child, now, may_attribute);
  const auto found = accounts_.find(&cgroup);
  if (found == accounts_.end()) return below;

  Account& account = found->second;
  const uint64_t total = account.subtree.total;
  uint64_t lost = total - std::min(total, account.accounted + below);
  if (round_ == 1 && cgroup.found_at_start)
    mark_accounted(cgroup, std::exchange(lost, uint64_t{0}));
  account.pending = std::min(account.pending, lost);
  if (account.pending > 0 && may_attribute && now - account.pending_since >= kGracePeriod) {
    const Cgroup& victim = owner_of(likely_victim(cgroup, account.pending_round));
    accounts_[&victim].adopted += account.pending;
    observers_.killed(victim, account.pending);
    mark_accounted(cgroup, account.pending);
    lost -= std::exchange(account.pending, uint64_t{0});
  }
  if (account.pending == 0) {
    account.pending = lost;
    account.pending_round = round_;
    account.pending_since = now;
  }
  return below + lost;
}

void OomLedger::mark_accounted(const Cgroup& cgroup, uint64_t kills) {
  if (kills == 0) return;
  for (const Cgroup* above = &cgroup; above != nullptr; above = above->parent) {
    accounts_[above].accounted += kills;
  }
}

/// Chooses the cgroup to which a pending kill below `ancestor` is attributed. The candidates are
/// the removed cgroups below `ancestor` whose counts were last read before the kill was noticed. If
/// all candidates have the same owner, returns that owner or, if the owner has been forgotten, the
/// cgroup that has reused its path. Otherwise returns the owners' nearest existing common ancestor.
/// Without candidates, returns `ancestor`.
const Cgroup& OomLedger::likely_victim(const Cgroup& ancestor, uint64_t pending_round) const {
  std::vector<const RemovedLeaf*> candidates;
  for (const RemovedLeaf& leaf : removed_) {
    if (leaf.read_round < pending_round && lies_below(leaf.id, ancestor.id)) {
      candidates.push_back(&leaf);
    }
  }
  if (candidates.empty()) return ancestor;
  const RemovedLeaf& latest = *candidates.back();
  const auto has_same_owner = [&](const RemovedLeaf* other) {
    return other->owner_id == latest.owner_id;
  };
  if (latest.owner != nullptr && std::ranges::all_of(candidates, has_same_owner))
    return *latest.owner;
  const auto holds_all = [&](const auto& child) {
    return std::ranges::all_of(candidates, [&](const RemovedLeaf* candidate) {
      const std::string& id = child.second->id;
      return candidate->owner_id == id || lies_below(candidate->owner_id, id);
    });
  };
  for (const Cgroup* lowest = &ancestor;;) {
    const auto child = std::find_if(lowest->children.begin(), lowest->children.end(), holds_all);
    if (child == lowest->children.end()) return *lowest;
    lowest = child->second.get();
  }
}

}  // namespace cgmeter
