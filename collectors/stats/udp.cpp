#include "collectors/kernel/net_parse.h"
#include "collectors/stats/factories.h"
#include "collectors/stats/network_namespaces.h"

namespace cgmeter {
namespace {

constexpr auto kUdpTables = std::to_array<std::pair<std::string_view, Family>>({
    {"net/udp",
     {"container_network_udp_usage_total", Family::gauge, Family::count,
      "UDP sockets of IPv4, their drops and their queued bytes."}},
    {"net/udp6",
     {"container_network_udp6_usage_total", Family::gauge, Family::count,
      "UDP sockets of IPv6, their drops and their queued bytes."}},
});

class UdpCollector final : public Collector {
 public:
  explicit UdpCollector(std::shared_ptr<NetworkNamespaces> namespaces)
      : namespaces_(std::move(namespaces)) {}

  void collect(const Scrape& scrape, Reading& reading) override {
    ProcFiles& proc = namespaces_->proc();
    for (const NetworkNamespace& network : namespaces_->of(scrape)) {
      for (const auto& [file, family] : kUdpTables) {
        const auto table = proc.parsed(proc.of_process(network.pid, file), parse_socket_table);
        if (!table) continue;
        network.add(reading, family, table->sockets, R"(udp_state="listen")");
        network.add(reading, family, table->drops, R"(udp_state="dropped")");
        network.add(reading, family, table->receive_queue_bytes, R"(udp_state="rxqueued")");
        network.add(reading, family, table->transmit_queue_bytes, R"(udp_state="txqueued")");
      }
    }
  }

 private:
  std::shared_ptr<NetworkNamespaces> namespaces_;
};

}  // namespace

std::unique_ptr<Collector> make_udp_collector(const CollectorContext& /*context*/,
                                              std::shared_ptr<NetworkNamespaces> namespaces) {
  return std::make_unique<UdpCollector>(std::move(namespaces));
}

}  // namespace cgmeter
