#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Parsers of the files in /proc/PID/net. Each parser returns nullopt or false for malformed text.
namespace cgmeter {

struct TrafficCounts {
  uint64_t bytes = 0;
  uint64_t packets = 0;
  uint64_t errors = 0;
  uint64_t drops = 0;
};

struct InterfaceCounters {
  std::string_view name;  ///< points into the parsed text
  TrafficCounts received;
  TrafficCounts sent;
};
/// Replaces the contents of `interfaces`, sorted by name and without duplicates. Keeps the valid
/// lines of a malformed file.
bool parse_net_dev(std::string_view text, std::vector<InterfaceCounters>& interfaces);

/// The totals of net/tcp, net/udp, net/tcp6 or net/udp6.
struct SocketTable {
  static constexpr size_t kStates = 12;

  uint64_t sockets = 0;
  std::array<uint64_t, kStates> by_state{};  ///< by the kernel's state number, from 1
  uint64_t transmit_queue_bytes = 0;
  uint64_t receive_queue_bytes = 0;
  uint64_t drops = 0;  ///< UDP only
};
bool parse_socket_table(std::string_view text, std::optional<SocketTable>& table);

/// A number in net/sockstat or net/sockstat6, such as the "inuse" of "TCP:".
std::optional<uint64_t> parse_sockstat(std::string_view text, std::string_view protocol,
                                       std::string_view field);

struct TcpStatistic {
  std::string name;  ///< in lower case
  double value = 0;
};
/// Appends the Tcp and TcpExt values of net/snmp or net/netstat that are not in `statistics` yet.
bool parse_tcp_statistics(std::string_view text, std::vector<TcpStatistic>& statistics);

}  // namespace cgmeter
