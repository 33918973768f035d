#include "collectors/kernel/net_parse.h"
#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kTcpStatistics{"container_network_advance_tcp_stats_total", Family::gauge,
                                Family::real, "The kernel's Tcp and TcpExt statistics, by name."};

class AdvancedTcpCollector final : public Collector {
 public:
  explicit AdvancedTcpCollector(StatsContext& context)
      : namespaces_(context.namespaces), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    for (const NetworkNamespace& network : namespaces_.of(scrape)) {
      statistics_.clear();
      for (const std::string_view file : {"net/snmp", "net/netstat"}) {
        proc_.parsed(proc_.of_process(network.pid, file), [&](std::string_view text) {
          return parse_tcp_statistics(text, statistics_);
        });
      }
      for (const auto& [name, value] : statistics_) {
        const LabelSet labels{{"tcp_state", name}};
        for (const CgroupSamples* samples : network.cgroups)
          samples->add_real(kTcpStatistics, value, labels);
      }
    }
  }

 private:
  NetworkNamespaces& namespaces_;
  ProcFiles& proc_;
  std::vector<TcpStatistic> statistics_;
};

}  // namespace

std::unique_ptr<Collector> make_advtcp_collector(StatsContext& context) {
  return std::make_unique<AdvancedTcpCollector>(context);
}

}  // namespace cgmeter
