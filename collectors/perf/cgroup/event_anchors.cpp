#include "collectors/perf/cgroup/event_anchors.h"

namespace cgmeter {
namespace {

constexpr std::chrono::minutes kAnchorsStay{5};
constexpr std::chrono::seconds kPauseBetweenAnchors{1};

}  // namespace

template <typename Visit>
void EventAnchors::for_each_anchored(const CpuGroups& cpu_groups, Visit&& visit) const {
  for (const auto& cpu_group : cpu_groups) {
    for (const CounterGroup::Member& member : cpu_group->group.members) {
      const Encoding& encoding = member.encoding;
      if (encoding.type == PERF_TYPE_TRACEPOINT ||
          (encoding.type == PERF_TYPE_SOFTWARE && context_.layout.has_isolated_cpus())) {
        visit(*cpu_group, encoding, Key(encoding.type, encoding.config[0]));
      }
    }
  }
}

EventAnchors::EventAnchors(const BackendContext& context, std::function<CpuGroups()> in_use)
    : context_(context),
      in_use_(std::move(in_use)),
      timer_(context.host.loop, [this] { release_one(); }) {}

void EventAnchors::hold(const CpuGroups& cpu_groups) {
  for_each_anchored(cpu_groups,
                    [&](const CpuGroup& cpu_group, const Encoding& encoding, const Key& key) {
                      if (cpu_group.isolated || anchors_.contains(key)) return;
                      auto lease = context_.host.descriptors.take(1);
                      perf_event_attr attr = encoding.attributes();
                      attr.disabled = true;
                      Fd event = lease ? context_.kernel.open(attr, -1, cpu_group.cpu, -1) : Fd();
                      if (event) anchors_[key] = {std::move(event), std::move(*lease)};
                    });
}

void EventAnchors::release_later() {
  if (!anchors_.empty()) timer_.arm(kAnchorsStay);
}

void EventAnchors::release_one() {
  std::set<Key> used;
  for_each_anchored(in_use_(), [&](const CpuGroup& /*cpu_group*/, const Encoding& /*encoding*/,
                                   const Key& key) { used.insert(key); });
  const auto unused = std::ranges::find_if(
      anchors_, [&](const auto& anchor) { return !used.contains(anchor.first); });
  if (unused == anchors_.end()) return;
  anchors_.erase(unused);
  timer_.arm(kPauseBetweenAnchors);
}

}  // namespace cgmeter
