#include "collectors/kernel/net_parse.h"
#include "collectors/stats/factories.h"
#include "collectors/stats/network_namespaces.h"
#include "metrics/labels.h"

namespace cgmeter {
namespace {

constexpr Family kTcpStatistics{"container_network_advance_tcp_stats_total", Family::gauge,
                                Family::real, "The kernel's Tcp and TcpExt statistics, by name."};

class AdvancedTcpCollector final : public Collector {
 public:
  explicit AdvancedTcpCollector(std::shared_ptr<NetworkNamespaces> namespaces)
      : namespaces_(std::move(namespaces)) {}

  void collect(const Scrape& scrape, Reading& reading) override {
    ProcFiles& proc = namespaces_->proc();
    for (const NetworkNamespace& network : namespaces_->of(scrape)) {
      statistics_.clear();
      for (const std::string_view file : {"net/snmp", "net/netstat"}) {
        proc.parsed(proc.of_process(network.pid, file),
                    [&](std::string_view text) { return parse_tcp_statistics(text, statistics_); });
      }
      for (const auto& [name, value] : statistics_) {
        labels_.clear();
        append_label(labels_, "tcp_state", name);
        for (const SubjectIndex subject : network.subjects) {
          reading.add_real(kTcpStatistics, subject, value, labels_);
        }
      }
    }
  }

 private:
  std::shared_ptr<NetworkNamespaces> namespaces_;
  std::vector<TcpStatistic> statistics_;
  std::string labels_;
};

}  // namespace

std::unique_ptr<Collector> make_advtcp_collector(const CollectorContext& /*context*/,
                                                 std::shared_ptr<NetworkNamespaces> namespaces) {
  return std::make_unique<AdvancedTcpCollector>(std::move(namespaces));
}

}  // namespace cgmeter
