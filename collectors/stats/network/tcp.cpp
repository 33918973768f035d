#include "collectors/stats/context.h"
#include "collectors/stats/network/socket_tables.h"
#include "metrics/io_families.h"

namespace cgmeter {
namespace {

constexpr std::array kTcpTables{std::pair{"tcp", &kTcpSockets}, std::pair{"tcp6", &kTcp6Sockets}};

/// In the order of the kernel's TCP state numbers, starting at TCP_ESTABLISHED, which is 1.
constexpr auto kTcpStates = std::to_array<std::string_view>(
    {"established", "synsent", "synrecv", "finwait1", "finwait2", "timewait", "close", "closewait",
     "lastack", "listen", "closing"});

void collect_tcp(StatsContext& context, const Scrape& scrape) {
  for (const NetworkNamespace& network : context.namespaces.of(scrape)) {
    for (const auto& [protocol, family] : kTcpTables) {
      const auto table = read_socket_table(context.proc, network.pid, protocol);
      if (!table) continue;
      for (size_t i = 0; i < kTcpStates.size(); ++i) {
        network.add(*family, table->by_state.at(i + 1), {{"tcp_state", kTcpStates.at(i)}});
      }
    }
  }
}

}  // namespace

const CollectorFactory make_tcp_collector = stateless<collect_tcp>;

}  // namespace cgmeter
