#include "collectors/tree/fair_queue.h"

#include <tuple>
#include <utility>

#include "base/text.h"

namespace cgmeter {

bool FairQueue::ByHeld::operator()(const Node* a, const Node* b) const {
  return std::tuple(a->subtree.held, a->arrival) < std::tuple(b->subtree.held, b->arrival);
}

void FairQueue::set(const Cgroup& cgroup, State state, size_t weight) {
  const Usage usage{state == State::holding ? weight : 0, state == State::waiting ? 1U : 0};
  set_below(root_, std::string_view(cgroup.id).substr(1),
            state == State::absent ? nullptr : &cgroup, usage);
}

FairQueue::Usage FairQueue::set_below(Node& node, std::string_view path, const Cgroup* cgroup,
                                      Usage usage) {
  Usage before;
  if (path.empty()) {
    before = std::exchange(node.own, usage);
    node.cgroup = cgroup;
  } else {
    const auto [name, rest] = split_once(path, '/');
    auto entry = node.children.find(name);
    if (entry == node.children.end()) {
      if (cgroup == nullptr) return before;
      entry = node.children.emplace(name, std::make_unique<Node>()).first;
      entry->second->arrival = arrivals_ += step_;
    }
    Node& child = *entry->second;
    // Take the child out of both sets while its sort key, subtree.held, changes.
    node.holding_children.erase(&child);
    node.waiting_children.erase(&child);
    before = set_below(child, rest, cgroup, usage);
    if (child.subtree.held > 0) node.holding_children.insert(&child);
    if (child.subtree.waiting > 0) node.waiting_children.insert(&child);
    if (child.subtree.held + child.subtree.waiting == 0) node.children.erase(entry);
  }
  node.subtree = {node.subtree.held - before.held + usage.held,
                  node.subtree.waiting - before.waiting + usage.waiting};
  return before;
}

const Cgroup* FairQueue::next_waiter() const {
  if (waiting() == 0) return nullptr;
  const Node* node = &root_;
  while (node->own.waiting == 0) node = *node->waiting_children.begin();
  return node->cgroup;
}

const Cgroup* FairQueue::victim(const Node& top) {
  const Node* node = &top;
  while (!node->holding_children.empty()) node = *node->holding_children.rbegin();
  return node->own.held > 0 ? node->cgroup : nullptr;
}

const Cgroup* FairQueue::victim_for(std::string_view newcomer, size_t weight,
                                    size_t shortage) const {
  std::string_view path = newcomer.substr(1);
  for (const Node* node = &root_; node != nullptr && !node->holding_children.empty();) {
    const auto [name, rest] = split_once(path, '/');
    const auto entry = node->children.find(name);
    const Node* own = entry == node->children.end() ? nullptr : entry->second.get();
    const Node& largest = **node->holding_children.rbegin();
    if (largest.subtree.held >= (own == nullptr ? 0 : own->subtree.held) + weight + shortage) {
      return victim(largest);
    }
    node = own;
    path = rest;
  }
  return nullptr;
}

}  // namespace cgmeter
