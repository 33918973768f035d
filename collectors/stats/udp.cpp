#include "collectors/stats/context.h"
#include "collectors/stats/socket_tables.h"

namespace cgmeter {
namespace {

constexpr auto kUdpTables = std::to_array<std::pair<std::string_view, Family>>({
    {"udp",
     {"container_network_udp_usage_total", Family::gauge, Family::count,
      "UDP sockets of IPv4, their drops and their queued bytes."}},
    {"udp6",
     {"container_network_udp6_usage_total", Family::gauge, Family::count,
      "UDP sockets of IPv6, their drops and their queued bytes."}},
});

void collect_udp(StatsContext& context, const Scrape& scrape) {
  for (const NetworkNamespace& network : context.namespaces.of(scrape)) {
    for (const auto& [protocol, family] : kUdpTables) {
      const auto table = read_socket_table(context.proc, network.pid, protocol);
      if (!table) continue;
      network.add(family, table->sockets, {{"udp_state", "listen"}});
      network.add(family, table->drops, {{"udp_state", "dropped"}});
      network.add(family, table->receive_queue_bytes, {{"udp_state", "rxqueued"}});
      network.add(family, table->transmit_queue_bytes, {{"udp_state", "txqueued"}});
    }
  }
}

}  // namespace

const CollectorFactory make_udp_collector = stateless<collect_udp>;

}  // namespace cgmeter
