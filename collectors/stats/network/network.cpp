#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "collectors/kernel/net_parse.h"
#include "collectors/stats/context.h"
#include "metrics/families.h"
#include "metrics/io_families.h"

namespace cgmeter {
namespace {

/// The most interfaces that are exported for one container's network namespace. A container can
/// create any number of interfaces, and each sample repeats all of the container's labels.
constexpr size_t kMaxInterfaces = 256;

/// An empty pattern matches no interface, since every interface has a name.
bool matches_interface(const RE2& pattern, std::string_view name) {
  return RE2::FullMatch(to_valid_utf8(name), pattern);
}

void add_interface(const CgroupSamples& samples, const InterfaceCounters& interface,
                   const LabelSet& labels) {
  const auto& [name, received, sent] = interface;
  samples.add(kReceivedBytes, received.bytes, labels);
  samples.add(kReceivedPackets, received.packets, labels);
  samples.add(kReceiveErrors, received.errors, labels);
  samples.add(kReceiveDrops, received.drops, labels);
  samples.add(kSentBytes, sent.bytes, labels);
  samples.add(kSentPackets, sent.packets, labels);
  samples.add(kSendErrors, sent.errors, labels);
  samples.add(kSendDrops, sent.drops, labels);
}

class NetworkCollector final : public Collector {
 public:
  explicit NetworkCollector(StatsContext& context)
      : faults_(context.faults),
        namespaces_(context.namespaces),
        proc_(context.proc),
        exclude_(context.settings.network.exclude, RE2::Quiet),
        host_exclude_(context.settings.network.host_exclude, RE2::Quiet) {}

  void collect(const Scrape& scrape) override {
    const std::set<int> over_limit_before = std::exchange(over_limit_, {});
    for (const NetworkNamespace& network : namespaces_.of(scrape)) {
      interfaces_.clear();
      proc_.parsed(proc_.of_process(network.pid, "net/dev"),
                   [&](std::string_view text) { return parse_net_dev(text, interfaces_); });
      std::erase_if(interfaces_,
                    [&](const auto& each) { return matches_interface(exclude_, each.name); });
      if (!network.is_host && interfaces_.size() > kMaxInterfaces) {
        interfaces_.resize(kMaxInterfaces);  // parse_net_dev() has sorted them by name
        over_limit_.insert(network.pid);
        if (!over_limit_before.contains(network.pid)) report_limit();
      }
      for (const InterfaceCounters& interface : interfaces_) {
        const LabelSet labels{{"interface", interface.name}};
        const bool only_root = network.is_host && matches_interface(host_exclude_, interface.name);
        for (const CgroupSamples* samples : network.cgroups) {
          if (!only_root || samples->cgroup.is_root()) add_interface(*samples, interface, labels);
        }
      }
    }
  }

 private:
  void report_limit() {
    faults_.count(Fault::interface_limit,
                  {0, fmt::format("a container has more than {} network interfaces; leaving out "
                                  "those that are last by name",
                                  kMaxInterfaces)});
  }

  Faults& faults_;
  NetworkNamespaces& namespaces_;
  ProcFiles& proc_;
  const RE2 exclude_;
  const RE2 host_exclude_;
  std::vector<InterfaceCounters> interfaces_;
  std::set<int> over_limit_;  // a process of each namespace that is past the limit
};

}  // namespace

const CollectorFactory make_network_collector = stateful<NetworkCollector>;

}  // namespace cgmeter
