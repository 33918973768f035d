#include "collectors/bpf/workload_ids.h"

#include <algorithm>
#include <unordered_set>

namespace cgmeter {
namespace {

/// The most recently closed accounts, up to this many, are not reused while a new index is
/// available. Workloads that have ended can thus still be named as culprits at the next scrape.
constexpr size_t kClosedAccountsKept = 256;

WorkloadName workload_name_of(const Cgroup& cgroup) {
  return {cgroup.identity, std::hash<std::string>{}(cgroup.identity->workload + '\n' + cgroup.id)};
}

/// A plain cgroup becomes a workload only once it holds a task.
bool is_plain_candidate(const Cgroup& cgroup) {
  return cgroup.workload.kind == WorkloadKind::cgroup;
}

}  // namespace

void WorkloadIds::add_program(WorkloadProgram& program) {
  if (programs_.empty()) context_.observers.add(*this);
  programs_.push_back(&program);
}

void WorkloadIds::prepare(const Scrape& scrape) {
  if (std::exchange(prepared_, scrape.number) == scrape.number) return;
  const Workloads::Chosen& chosen = workloads_.chosen();
  std::unordered_set<const Cgroup*> enclosing;
  for (const Cgroup* workload : chosen) {
    open(*workload, true);
    // On v2 a task can start in a cgroup (CLONE_INTO_CGROUP), without the write to cgroup.procs
    // that changed() would report.
    if (find(*workload) == nullptr && workload->selected && is_in_use(*workload))
      open_for_tasks(*workload);
    const Cgroup* above = workload->parent;
    while (above != nullptr && enclosing.insert(above).second) above = above->parent;
  }
  std::vector<const Cgroup*> unwanted;
  for (const auto& [cgroup, index] : open_) {
    if (cgroup->removed || chosen.contains(cgroup)) continue;
    if (enclosing.contains(cgroup) || !may_become_workload(*cgroup)) unwanted.push_back(cgroup);
  }
  for (const Cgroup* cgroup : unwanted) close(*cgroup);
  for (WorkloadProgram* program : programs_) program->flush();
}

WorkloadId WorkloadIds::id_of(const Cgroup& cgroup) const {
  const auto found = open_.find(&cgroup);
  if (found == open_.end() || !entries_[found->second].is_workload) return 0;
  return entries_[found->second].id;
}

const WorkloadName* WorkloadIds::name_of(WorkloadId id) const {
  if (workload_index(id) >= entries_.size()) return nullptr;
  const Entry& entry = entries_[workload_index(id)];
  return entry.id == id && entry.is_workload ? &entry.name : nullptr;
}

void WorkloadIds::added(const Cgroup& cgroup) {
  if (!may_become_workload(cgroup)) return;
  if (!has_room() && !is_plain_candidate(cgroup)) close_one_unused();
  open(cgroup, !is_plain_candidate(cgroup));
}

void WorkloadIds::changed(const Cgroup& cgroup, std::string_view file) {
  Entry* entry = find(cgroup);
  if (file.empty() && entry != nullptr) update_keys(cgroup, *entry);
  if (!moves_tasks(file)) return;
  const Cgroup& owner = owner_of(cgroup);
  if (id_of(owner) != 0 || !may_become_workload(owner) || has_named_descendant(owner)) return;
  open_for_tasks(owner);
  if (!is_plain_candidate(owner)) return;
  for (const auto& [name, child] : owner.children)
    for_each_cgroup(*child, [this](const Cgroup& below) { close(below); });
}

void WorkloadIds::named(const Cgroup& cgroup) {
  if (Entry* entry = find(cgroup)) entry->name = workload_name_of(cgroup);
}

void WorkloadIds::removed(const Cgroup& cgroup) {
  if (Entry* entry = find(cgroup)) {
    drop_keys(*entry);
    if (!maybe_unused_.contains(cgroup.instance) || has_activity(cgroup)) {
      maybe_unused_.erase(cgroup.instance);
      ended_.push_back(&cgroup);
    }
    if (fair_queue_) fair_queue_->set(cgroup, FairQueue::State::absent);
  }
}

WorkloadIds::Entry* WorkloadIds::find(const Cgroup& cgroup) {
  const auto found = open_.find(&cgroup);
  return found == open_.end() ? nullptr : &entries_[found->second];
}

// Follows the rules of the Workloads class, but uses only what is known without reading any file.
bool WorkloadIds::may_become_workload(const Cgroup& cgroup) {
  const WorkloadKind kind = cgroup.workload.kind;
  if (kind == WorkloadKind::none || (is_plain_candidate(cgroup) && !cgroup.selected)) return false;
  for (const Cgroup* above = cgroup.parent; above != nullptr; above = above->parent) {
    if (above->workload.encloses()) return false;
    const bool may_enclose_it = is_plain_candidate(cgroup) ||
                                (kind == WorkloadKind::service && above->workload.kind == kind);
    if (may_enclose_it && id_of(*above) != 0) return false;
  }
  return true;
}

void WorkloadIds::open(const Cgroup& cgroup, bool is_workload) {
  if (Entry* entry = find(cgroup)) {
    entry->is_workload |= is_workload;
    return;
  }
  if (!has_room()) return;
  const WorkloadId id = take_id(cgroup);
  const uint32_t index = workload_index(id);
  Entry& entry = entries_[index] = {id, workload_name_of(cgroup), is_workload};
  try {
    for (WorkloadProgram* program : programs_) program->open_account(id);
  } catch (const Failure& failure) {
    context_.faults.count(Fault::bpf, failure.error());
    closed_.push_back(index);
    return;
  }
  open_[&cgroup] = index;
  maybe_unused_[cgroup.instance] = &cgroup;
  if (fair_queue_) fair_queue_->set(cgroup, FairQueue::State::holding);
  update_keys(cgroup, entry);
}

void WorkloadIds::open_for_tasks(const Cgroup& cgroup) {
  if (find(cgroup) == nullptr && !has_room()) {
    close_one_unused();
    if (!has_room()) {
      if (refused_.insert(&cgroup).second) {
        context_.faults.count(
            Fault::bpf_map_full,
            {E2BIG, "there are too many workloads, so some have no waits or peaks",
             "raise --contention.max-workloads"});
      }
      evict_for_fairness(cgroup);
    }
  }
  open(cgroup, true);
  maybe_unused_.erase(cgroup.instance);
}

bool WorkloadIds::has_room() const {
  return !closed_.empty() || entries_.size() < context_.settings.sched.max_workloads;
}

bool WorkloadIds::has_activity(const Cgroup& cgroup) {
  const WorkloadId id = id_of(cgroup);
  return id != 0 &&
         std::ranges::any_of(programs_, [&](auto* program) { return program->has_activity(id); });
}

bool WorkloadIds::is_in_use(const Cgroup& cgroup) {
  if (cgroup.removed) return false;
  if (has_activity(cgroup)) return true;
  bool has_held_tasks = false;
  for_each_cgroup(cgroup, [&](const Cgroup& part) {
    has_held_tasks = has_held_tasks || workloads_.has_held_tasks(part);
  });
  return has_held_tasks;
}

void WorkloadIds::close_one_unused() {
  while (maybe_unused_.size() > ended_.size()) {
    const Cgroup& oldest = *maybe_unused_.extract(maybe_unused_.begin()).mapped();
    if (!is_in_use(oldest)) return close(oldest);
  }
  if (!ended_.empty()) close(*ended_.front());
}

void WorkloadIds::evict_for_fairness(const Cgroup& newcomer) {
  if (!fair_queue_) {
    fair_queue_.emplace();
    for (const auto& [cgroup, index] : open_) fair_queue_->set(*cgroup, FairQueue::State::holding);
  }
  if (const Cgroup* victim = fair_queue_->victim_for(newcomer.id, 1, 1)) close(*victim);
}

WorkloadId WorkloadIds::take_id(const Cgroup& cgroup) {
  // When a path is recreated at once, the old cgroup's account has only just been closed, and the
  // CPUs may still have buffered amounts for its ID. Reusing the ID sends those amounts to the new
  // cgroup, which continues the same series.
  const Entry* latest = closed_.empty() ? nullptr : &entries_[closed_.back()];
  if (latest != nullptr && latest->name.identity->id == cgroup.id &&
      latest->name.identity->instance != cgroup.instance) {
    closed_.pop_back();
    return latest->id;
  }
  auto index = static_cast<uint32_t>(entries_.size());
  if (closed_.size() <= kClosedAccountsKept && index < context_.settings.sched.max_workloads) {
    entries_.emplace_back();
  } else {
    index = closed_.front();
    closed_.pop_front();
  }
  constexpr uint32_t kGenerations = (1U << (WORKLOAD_ID_BITS - WORKLOAD_INDEX_BITS)) - 1;
  const uint32_t generation = (entries_[index].id >> WORKLOAD_INDEX_BITS) % kGenerations + 1;
  return generation << WORKLOAD_INDEX_BITS | index;
}

void WorkloadIds::update_keys(const Cgroup& cgroup, Entry& entry) {
  std::vector<workload_key> keys = map_.keys_of(cgroup);
  const auto lacks = [](const std::vector<workload_key>& list, const workload_key& key) {
    return std::ranges::none_of(list, [&](const workload_key& other) {
      return other.cgroup_id == key.cgroup_id && other.hierarchy == key.hierarchy;
    });
  };
  for (const workload_key& key : entry.keys) {
    if (lacks(keys, key)) map_.unassign(key, entry.id);
  }
  for (const workload_key& key : keys) {
    if (lacks(entry.keys, key)) map_.assign(key, entry.id);
  }
  entry.keys = std::move(keys);
  for (WorkloadProgram* program : programs_) program->set_cgroup(entry.id, cgroup);
}

void WorkloadIds::drop_keys(Entry& entry) {
  for (const workload_key& key : std::exchange(entry.keys, {})) map_.unassign(key, entry.id);
}

void WorkloadIds::close(const Cgroup& cgroup) {
  const auto entry = open_.extract(&cgroup);
  if (!entry) return;
  drop_keys(entries_[entry.mapped()]);
  maybe_unused_.erase(cgroup.instance);
  if (cgroup.removed) std::erase(ended_, &cgroup);
  if (fair_queue_ && !cgroup.removed) fair_queue_->set(cgroup, FairQueue::State::absent);
  closed_.push_back(entry.mapped());
}

}  // namespace cgmeter
