#include "collectors/perf/tracepoint_anchors.h"

namespace cgmeter {
namespace {

constexpr std::chrono::minutes kAnchorsStay{5};
constexpr std::chrono::seconds kPauseBetweenAnchors{1};

template <typename Visit>
void for_each_tracepoint(const Sites& sites, Visit&& visit) {
  for (const auto& site : sites) {
    for (const CounterGroup::Member& member : site->group.members) {
      if (member.encoding.type == PERF_TYPE_TRACEPOINT) visit(*site, member.encoding);
    }
  }
}

}  // namespace

TracepointAnchors::TracepointAnchors(const BackendContext& context, std::function<Sites()> in_use)
    : context_(context),
      in_use_(std::move(in_use)),
      timer_(context.host.loop, [this] { release_one(); }) {}

void TracepointAnchors::hold(const Sites& sites) {
  for_each_tracepoint(sites, [&](const Site& site, const Encoding& encoding) {
    if (site.isolated || anchors_.contains(encoding.config[0])) return;
    auto lease = context_.host.descriptors.take(1);
    perf_event_attr attr = encoding.attributes();
    attr.disabled = true;
    Fd event = lease ? context_.kernel.open(attr, -1, site.cpu, -1) : Fd();
    if (event) anchors_[encoding.config[0]] = {std::move(event), std::move(*lease)};
  });
}

void TracepointAnchors::release_later() {
  if (!anchors_.empty()) timer_.arm(kAnchorsStay);
}

void TracepointAnchors::release_one() {
  std::set<uint64_t> used;
  for_each_tracepoint(in_use_(), [&](const Site& /*site*/, const Encoding& encoding) {
    used.insert(encoding.config[0]);
  });
  const auto unused = std::ranges::find_if(
      anchors_, [&](const auto& anchor) { return !used.contains(anchor.first); });
  if (unused == anchors_.end()) return;
  anchors_.erase(unused);
  timer_.arm(kPauseBetweenAnchors);
}

}  // namespace cgmeter
