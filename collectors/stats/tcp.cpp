#include "collectors/kernel/net_parse.h"
#include "collectors/stats/context.h"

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
    {"established", "synsent", "synrecv", "finwait1", "finwait2", "timewait", "close", "closewait",
     "lastack", "listen", "closing"});

class TcpCollector final : public Collector {
 public:
  explicit TcpCollector(StatsContext& context)
      : namespaces_(context.namespaces), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    for (const NetworkNamespace& network : namespaces_.of(scrape)) {
      for (const auto& [file, family] : kTcpTables) {
        const auto table = proc_.parsed(proc_.of_process(network.pid, file), parse_socket_table);
        if (!table) continue;
        for (size_t i = 0; i < kTcpStates.size(); ++i) {
          network.add(family, table->by_state.at(i + 1), {{"tcp_state", kTcpStates.at(i)}});
        }
      }
    }
  }

 private:
  NetworkNamespaces& namespaces_;
  ProcFiles& proc_;
};

}  // namespace

std::unique_ptr<Collector> make_tcp_collector(StatsContext& context) {
  return std::make_unique<TcpCollector>(context);
}

}  // namespace cgmeter
