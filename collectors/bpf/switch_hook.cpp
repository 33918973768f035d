#include "collectors/bpf/switch_hook.h"

#include <bpf/bpf.h>
#include <switch_chain.skel.h>

#include <algorithm>
#include <vector>

#include "collectors/bpf/skeleton.h"

namespace cgmeter {
namespace {

/// Stores `program` in the prog array `next`, so that the array's owner tail-calls `program`. A
/// null `program` ends the chain at the owner. Returns 0 or an errno.
int set_next(const bpf_map* next, const bpf_program* program) {
  const uint32_t key = 0;
  if (program == nullptr) return -::bpf_map_delete_elem(::bpf_map__fd(next), &key);
  const int fd = ::bpf_program__fd(program);
  return -::bpf_map_update_elem(::bpf_map__fd(next), &key, &fd, BPF_ANY);
}

}  // namespace

struct SwitchHook::Chain {
  Skeleton<switch_chain_bpf> head;
  std::vector<const SwitchHook*> hooks;  // in the order in which their programs run

  /// The prog array through which the hook at `place` is tail-called: that of the previous program.
  const bpf_map* link_to(std::vector<const SwitchHook*>::iterator place) {
    return place == hooks.begin() ? head->maps.next_on_switch : (*std::prev(place))->next_;
  }
};

SwitchHook::SwitchHook() {
  static std::weak_ptr<Chain> of_process;
  chain_ = of_process.lock();
  if (chain_) return;
  auto head = load_skeleton<switch_chain_bpf>([](switch_chain_bpf& opened) {
    opened.rodata->is_in_chain = 1;
    ::bpf_program__set_autoattach(opened.progs.trial, false);
    return 0;
  });
  if (head) of_process = chain_ = std::make_shared<Chain>(Chain{std::move(*head)});
}

std::optional<Error> SwitchHook::start() {
  if (!chain_) return std::nullopt;
  if (const int error = set_next(chain_->link_to(chain_->hooks.end()), program_))
    return system_error(error, "can't attach the BPF program");
  chain_->hooks.push_back(this);
  return std::nullopt;
}

SwitchHook::~SwitchHook() {
  if (!chain_) return;
  std::vector<const SwitchHook*>& hooks = chain_->hooks;
  const auto place = std::ranges::find(hooks, this);
  if (place == hooks.end()) return;
  // The result is ignored: storing a program that was already in the chain allocates no memory.
  set_next(chain_->link_to(place), place + 1 != hooks.end() ? place[1]->program_ : nullptr);
  hooks.erase(place);
}

}  // namespace cgmeter
