#include "collectors/stats/context.h"
#include "collectors/stats/network/socket_tables.h"
#include "metrics/io_families.h"

namespace cgmeter {
namespace {

constexpr std::array kUdpTables{std::pair{"udp", &kUdpSockets}, std::pair{"udp6", &kUdp6Sockets}};

void collect_udp(StatsContext& context, const Scrape& scrape) {
  for (const NetworkNamespace& network : context.namespaces.of(scrape)) {
    for (const auto& [protocol, family] : kUdpTables) {
      const auto table = read_socket_table(context.proc, network.pid, protocol);
      if (!table) continue;
      network.add(*family, table->sockets, {{"udp_state", "listen"}});
      network.add(*family, table->drops, {{"udp_state", "dropped"}});
      network.add(*family, table->receive_queue_bytes, {{"udp_state", "rxqueued"}});
      network.add(*family, table->transmit_queue_bytes, {{"udp_state", "txqueued"}});
    }
  }
}

}  // namespace

const CollectorFactory make_udp_collector = stateless<collect_udp>;

}  // namespace cgmeter
