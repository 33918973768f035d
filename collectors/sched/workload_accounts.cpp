#include "collectors/sched/workload_accounts.h"

#include <algorithm>
#include <unordered_set>

namespace cgmeter {
namespace {

/// Closed accounts that are left alone while there is other room, so that their holders can still
/// be named at the next scrape.
constexpr size_t kClosedAccountsKept = 256;

bool is_plain_candidate(const Cgroup& cgroup) {
  return cgroup.workload.kind == WorkloadKind::cgroup;
}

}  // namespace

void WorkloadAccounts::prepare(const Scrape& scrape) {
  if (std::exchange(prepared_, scrape.number) == scrape.number) return;
  const Workloads::Chosen& chosen = workloads_.chosen();
  std::unordered_set<const Cgroup*> enclosing;
  for (const Cgroup* workload : chosen) {
    open(*workload, true);
    const Cgroup* above = workload->parent;
    while (above != nullptr && enclosing.insert(above).second) above = above->parent;
  }
  std::vector<const Cgroup*> unwanted;
  for (const auto& [cgroup, index] : open_) {
    if (cgroup->removed || chosen.contains(cgroup)) continue;
    if (enclosing.contains(cgroup) || !may_become_workload(*cgroup)) unwanted.push_back(cgroup);
  }
  for (const Cgroup* cgroup : unwanted) close(*cgroup);
  program_->flush();
}

Ticket WorkloadAccounts::ticket_of(const Cgroup& cgroup) const {
  const auto found = open_.find(&cgroup);
  if (found == open_.end() || !holders_[found->second].is_workload) return 0;
  return holders_[found->second].ticket;
}

const Identity* WorkloadAccounts::holder_of(Ticket ticket) const {
  if (ticket_index(ticket) >= holders_.size()) return nullptr;
  const Holder& holder = holders_[ticket_index(ticket)];
  return holder.ticket == ticket && holder.is_workload ? holder.identity.get() : nullptr;
}

void WorkloadAccounts::added(const Cgroup& cgroup) {
  if (may_become_workload(cgroup)) open(cgroup, !is_plain_candidate(cgroup));
}

void WorkloadAccounts::changed(const Cgroup& cgroup, std::string_view file) {
  Holder* holder = find(cgroup);
  if (file.empty() && holder != nullptr) update_keys(cgroup, *holder);
  if (!moves_tasks(file) || !is_plain_candidate(cgroup)) return;
  if (holder != nullptr && holder->is_workload) return;
  if (!may_become_workload(cgroup) || has_named_descendant(cgroup)) return;
  open(cgroup, true);
  for (const auto& [name, child] : cgroup.children)
    for_each_cgroup(*child, [this](const Cgroup& below) { close(below); });
}

void WorkloadAccounts::named(const Cgroup& cgroup) {
  if (Holder* holder = find(cgroup)) holder->identity = cgroup.identity;
}

void WorkloadAccounts::removed(const Cgroup& cgroup) {
  refused_.erase(&cgroup);
  if (Holder* holder = find(cgroup)) {
    drop_keys(*holder);
    dispensable_.insert(&cgroup);
  }
}

WorkloadAccounts::Holder* WorkloadAccounts::find(const Cgroup& cgroup) {
  const auto found = open_.find(&cgroup);
  return found == open_.end() ? nullptr : &holders_[found->second];
}

// As Workloads decides, by what is known without reading any file.
bool WorkloadAccounts::may_become_workload(const Cgroup& cgroup) {
  const WorkloadKind kind = cgroup.workload.kind;
  if (kind == WorkloadKind::none || (is_plain_candidate(cgroup) && !cgroup.selected)) return false;
  for (const Cgroup* above = cgroup.parent; above != nullptr; above = above->parent) {
    if (above->workload.encloses()) return false;
    const bool takes_it_in = is_plain_candidate(cgroup) ||
                             (kind == WorkloadKind::service && above->workload.kind == kind);
    if (takes_it_in && ticket_of(*above) != 0) return false;
  }
  return true;
}

void WorkloadAccounts::open(const Cgroup& cgroup, bool is_workload) {
  if (Holder* holder = find(cgroup)) {
    if (is_workload && !std::exchange(holder->is_workload, true)) dispensable_.erase(&cgroup);
    return;
  }
  const auto index = take_index(is_workload);
  if (!index) {
    if (!is_workload || !refused_.insert(&cgroup).second) return;
    context_.faults.count(Fault::bpf_map_full,
                          {E2BIG, "there are too many workloads, so some have no waits or peaks",
                           "raise --contention.max-workloads"});
    return;
  }
  constexpr uint32_t kGenerations = (1U << (TICKET_BITS - TICKET_INDEX_BITS)) - 1;
  Holder& holder = holders_[*index];
  const uint32_t generation = (holder.ticket >> TICKET_INDEX_BITS) % kGenerations + 1;
  holder = {generation << TICKET_INDEX_BITS | *index, cgroup.identity, is_workload};
  try {
    program_->open_account(holder.ticket);
  } catch (const Failure& failure) {
    context_.faults.count(Fault::bpf, failure.error());
    closed_.push_back(*index);
    return;
  }
  open_[&cgroup] = *index;
  if (!is_workload) dispensable_.insert(&cgroup);
  update_keys(cgroup, holder);
}

std::optional<uint32_t> WorkloadAccounts::take_index(bool for_workload) {
  if (closed_.size() <= kClosedAccountsKept &&
      holders_.size() < context_.settings.sched.max_workloads) {
    holders_.emplace_back();
    return holders_.size() - 1;
  }
  if (closed_.empty() && for_workload && !dispensable_.empty()) close(**dispensable_.begin());
  if (closed_.empty()) return std::nullopt;
  const uint32_t index = closed_.front();
  closed_.pop_front();
  return index;
}

void WorkloadAccounts::update_keys(const Cgroup& cgroup, Holder& holder) {
  std::vector<workload_key> keys = program_->keys_of(cgroup);
  const auto lacks = [](const std::vector<workload_key>& list, const workload_key& key) {
    return std::ranges::none_of(list, [&](const workload_key& other) {
      return other.cgroup_id == key.cgroup_id && other.source == key.source;
    });
  };
  for (const workload_key& key : holder.keys) {
    if (lacks(keys, key)) program_->unassign(key, holder.ticket);
  }
  for (const workload_key& key : keys) {
    if (lacks(holder.keys, key)) program_->assign(key, holder.ticket);
  }
  holder.keys = std::move(keys);
  const auto memory = context_.files.mounts().index_of(Controller::memory);
  std::atomic_ref(program_->account(holder.ticket).memory_cgroup_id)
      .store(memory ? cgroup.directories.at(*memory).inode : 0);
}

void WorkloadAccounts::drop_keys(Holder& holder) {
  for (const workload_key& key : std::exchange(holder.keys, {}))
    program_->unassign(key, holder.ticket);
}

void WorkloadAccounts::close(const Cgroup& cgroup) {
  const auto entry = open_.extract(&cgroup);
  if (!entry) return;
  drop_keys(holders_[entry.mapped()]);
  dispensable_.erase(&cgroup);
  closed_.push_back(entry.mapped());
}

}  // namespace cgmeter
