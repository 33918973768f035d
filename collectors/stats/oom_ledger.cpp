#include "collectors/stats/oom_ledger.h"

#include <algorithm>

#include "base/files.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxDeparted = 256;

}  // namespace

uint64_t OomLedger::Tally::update(Number count) {
  readable = count.has_value();
  if (!count) return 0;
  const uint64_t rise = *count >= last ? *count - last : *count;
  last = *count;
  total += rise;
  return rise;
}

void OomLedger::set_own(const Cgroup& cgroup, Number kills) {
  Account& account = accounts_[&cgroup];
  if (kills) account.read_round = round_;
  if (const uint64_t rise = account.own.update(kills)) explain(cgroup, rise);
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
  const auto is_below = [&](const Departed& other) { return lies_below(other.id, cgroup.id); };
  if (std::any_of(departed_.begin(), departed_.end(), is_below)) return;
  if (departed_.size() == kMaxDeparted) departed_.erase(departed_.begin());
  departed_.push_back({cgroup.id, &cgroup, account->second.read_round});
}

void OomLedger::forget(const Cgroup& cgroup) {
  accounts_.erase(&cgroup);
  for (Departed& departed : departed_) {
    if (departed.cgroup == &cgroup) departed.cgroup = nullptr;
  }
}

Number OomLedger::kills(const Cgroup& cgroup) const {
  const auto found = accounts_.find(&cgroup);
  if (found == accounts_.end()) return std::nullopt;
  const Account& account = found->second;
  const uint64_t total = account.own.total + account.inherited;
  const bool known = account.own.readable || (cgroup.is_root() && account.subtree.readable);
  return known || total > 0 ? Number(total) : std::nullopt;
}

/// Returns the kills in doubt at or below `cgroup`.
uint64_t OomLedger::settle_subtree(const Cgroup& cgroup, Clock::time_point now, bool may_book) {
  uint64_t below = 0;
  for (const auto& [name, child] : cgroup.children) below += settle_subtree(*child, now, may_book);
  const auto found = accounts_.find(&cgroup);
  if (found == accounts_.end()) return below;

  Account& account = found->second;
  const uint64_t total = account.subtree.total;
  uint64_t lost = total - std::min(total, account.explained + below);
  if (round_ == 1 && cgroup.found_at_start) explain(cgroup, std::exchange(lost, uint64_t{0}));
  account.doubted = std::min(account.doubted, lost);
  if (account.doubted > 0 && may_book && now - account.doubt_began >= kDoubtTime) {
    accounts_[&heir(cgroup, account.doubt_round)].inherited += account.doubted;
    explain(cgroup, account.doubted);
    lost -= std::exchange(account.doubted, uint64_t{0});
  }
  if (account.doubted == 0) {
    account.doubted = lost;
    account.doubt_round = round_;
    account.doubt_began = now;
  }
  return below + lost;
}

void OomLedger::explain(const Cgroup& cgroup, uint64_t kills) {
  if (kills == 0) return;
  for (const Cgroup* above = &cgroup; above != nullptr; above = above->parent) {
    accounts_[above].explained += kills;
  }
}

/// The one removed cgroup that can have had the kill, or else the lowest that held all such.
const Cgroup& OomLedger::heir(const Cgroup& holder, uint64_t doubt_round) const {
  std::vector<const Departed*> suspects;
  for (const Departed& departed : departed_) {
    if (departed.read_round < doubt_round && lies_below(departed.id, holder.id)) {
      suspects.push_back(&departed);
    }
  }
  if (suspects.empty()) return holder;
  if (suspects.size() == 1 && suspects.front()->cgroup != nullptr) return *suspects.front()->cgroup;
  const auto holds_all = [&](const auto& child) {
    return std::all_of(suspects.begin(), suspects.end(), [&](const Departed* suspect) {
      return lies_below(suspect->id, child.second->id);
    });
  };
  for (const Cgroup* lowest = &holder;;) {
    const auto child = std::find_if(lowest->children.begin(), lowest->children.end(), holds_all);
    if (child == lowest->children.end()) return *lowest;
    lowest = child->second.get();
  }
}

}  // namespace cgmeter
