#include "collectors/stats/context.h"
#include "collectors/stats/socket_tables.h"

namespace cgmeter {
namespace {

constexpr auto kTcpTables = std::to_array<std::pair<std::string_view, Family>>({
    {"tcp",
     {"container_network_tcp_usage_total", Family::gauge, Family::count,
      "TCP sockets of IPv4 in each state."}},
    {"tcp6",
     {"container_network_tcp6_usage_total", Family::gauge, Family::count,
      "TCP sockets of IPv6 in each state."}},
});

/// In the order of the kernel's numbers, from 1.
constexpr auto kTcpStates = std::to_array<std::string_view>(
    {"established", "synsent", "synrecv", "finwait1", "finwait2", "timewait", "close", "closewait",
     "lastack", "listen", "closing"});

void collect_tcp(StatsContext& context, const Scrape& scrape) {
  for (const NetworkNamespace& network : context.namespaces.of(scrape)) {
    for (const auto& [protocol, family] : kTcpTables) {
      const auto table = read_socket_table(context.proc, network.pid, protocol);
      if (!table) continue;
      for (size_t i = 0; i < kTcpStates.size(); ++i) {
        network.add(family, table->by_state.at(i + 1), {{"tcp_state", kTcpStates.at(i)}});
      }
    }
  }
}

}  // namespace

const CollectorFactory make_tcp_collector = stateless<collect_tcp>;

}  // namespace cgmeter
