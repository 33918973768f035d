#include "collectors/kernel/net_parse.h"
#include "collectors/stats/factories.h"
#include "collectors/stats/network_namespaces.h"

namespace cgmeter {
namespace {

constexpr auto kTcpTables = std::to_array<std::pair<std::string_view, Family>>({
    {"net/tcp",
     {"container_network_tcp_usage_total", Family::gauge, Family::count,
      "TCP sockets of IPv4 in each state."}},
    {"net/tcp6",
     {"container_network_tcp6_usage_total", Family::gauge, Family::count,
      "TCP sockets of IPv6 in each state."}},
});

/// In the order of the kernel's numbers, from 1.
constexpr auto kTcpStates = std::to_array<std::string_view>(
    {R"(tcp_state="established")", R"(tcp_state="synsent")", R"(tcp_state="synrecv")",
     R"(tcp_state="finwait1")", R"(tcp_state="finwait2")", R"(tcp_state="timewait")",
     R"(tcp_state="close")", R"(tcp_state="closewait")", R"(tcp_state="lastack")",
     R"(tcp_state="listen")", R"(tcp_state="closing")"});

class TcpCollector final : public Collector {
 public:
  explicit TcpCollector(std::shared_ptr<NetworkNamespaces> namespaces)
      : namespaces_(std::move(namespaces)) {}

  void collect(const Scrape& scrape, Reading& reading) override {
    ProcFiles& proc = namespaces_->proc();
    for (const NetworkNamespace& network : namespaces_->of(scrape)) {
      for (const auto& [file, family] : kTcpTables) {
        const auto table = proc.parsed(proc.of_process(network.pid, file), parse_socket_table);
        if (!table) continue;
        for (size_t i = 0; i < kTcpStates.size(); ++i) {
          network.add(reading, family, table->by_state.at(i + 1), kTcpStates.at(i));
        }
      }
    }
  }

 private:
  std::shared_ptr<NetworkNamespaces> namespaces_;
};

}  // namespace

std::unique_ptr<Collector> make_tcp_collector(const CollectorContext& /*context*/,
                                              std::shared_ptr<NetworkNamespaces> namespaces) {
  return std::make_unique<TcpCollector>(std::move(namespaces));
}

}  // namespace cgmeter
