#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "collectors/kernel/net_parse.h"
#include "collectors/stats/context.h"
#include "metrics/families.h"
#include "metrics/io_families.h"

namespace cgmeter {
namespace {

/// The most interfaces that are exported for one container's network namespace. A container can
/// create any number of interfaces, and each sample repeats all of the container's labels.
constexpr size_t kMostInterfaces = 256;

/// Loopback, and the host's ends of containers' links, whose traffic the containers report.
bool is_internal_interface(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"lo", "veth", "docker", "nerdctl"});
  return std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

class NetworkCollector final : public Collector {
 public:
  explicit NetworkCollector(StatsContext& context)
      : faults_(context.faults), namespaces_(context.namespaces), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    const std::set<int> over_limit_before = std::exchange(over_limit_, {});
    for (const NetworkNamespace& network : namespaces_.of(scrape)) {
      interfaces_.clear();
      proc_.parsed(proc_.of_process(network.pid, "net/dev"),
                   [&](std::string_view text) { return parse_net_dev(text, interfaces_); });
      std::erase_if(interfaces_, [](const auto& each) { return is_internal_interface(each.name); });
      if (!network.is_host && interfaces_.size() > kMostInterfaces) {
        interfaces_.resize(kMostInterfaces);  // parse_net_dev() has sorted them by name
        over_limit_.insert(network.pid);
        if (!over_limit_before.contains(network.pid)) report_limit();
      }
      for (const auto& [name, received, sent] : interfaces_) {
        const LabelSet labels{{"interface", name}};
        network.add(kReceivedBytes, received.bytes, labels);
        network.add(kReceivedPackets, received.packets, labels);
        network.add(kReceiveErrors, received.errors, labels);
        network.add(kReceiveDrops, received.drops, labels);
        network.add(kSentBytes, sent.bytes, labels);
        network.add(kSentPackets, sent.packets, labels);
        network.add(kSendErrors, sent.errors, labels);
        network.add(kSendDrops, sent.drops, labels);
      }
    }
  }

 private:
  void report_limit() {
    faults_.count(Fault::interface_limit,
                  {0, fmt::format("a container has more than {} network interfaces; leaving out "
                                  "those that are last by name",
                                  kMostInterfaces)});
  }

  Faults& faults_;
  NetworkNamespaces& namespaces_;
  ProcFiles& proc_;
  std::vector<InterfaceCounters> interfaces_;
  std::set<int> over_limit_;  // a process of each namespace that is past the limit
};

}  // namespace

const CollectorFactory make_network_collector = stateful<NetworkCollector>;

}  // namespace cgmeter
