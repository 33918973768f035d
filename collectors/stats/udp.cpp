#include "collectors/kernel/net_parse.h"
#include "collectors/stats/context.h"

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

void collect_udp(StatsContext& context, const Scrape& scrape) {
  for (const NetworkNamespace& network : context.namespaces.of(scrape)) {
    for (const auto& [file, family] : kUdpTables) {
      std::optional<SocketTable> table;
      context.proc.parsed(context.proc.of_process(network.pid, file),
                          [&](std::string_view text) { return parse_socket_table(text, table); });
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
