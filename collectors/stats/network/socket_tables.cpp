#include "collectors/stats/network/socket_tables.h"

namespace cgmeter {
namespace {

bool has_no_sockets(ProcFiles& proc, int pid, std::string_view protocol) {
  const auto is_zero = [&](const char* file, std::string_view line, std::string_view field) {
    const auto text = proc.read_short(proc.of_process(pid, file));
    return text && parse_sockstat(*text, line, field) == 0U;
  };
  const bool is_tcp = protocol.starts_with("tcp");
  // "inuse" excludes sockets in TIME_WAIT. "tw" counts those for IPv4 and IPv6 together.
  if (is_tcp && !is_zero("net/sockstat", "TCP:", "tw")) return false;
  if (protocol.ends_with('6')) return is_zero("net/sockstat6", is_tcp ? "TCP6:" : "UDP6:", "inuse");
  return is_zero("net/sockstat", is_tcp ? "TCP:" : "UDP:", "inuse");
}

}  // namespace

std::optional<SocketTable> read_socket_table(ProcFiles& proc, int pid, std::string_view protocol) {
  // Avoid reading an empty table: to list one namespace's sockets, the kernel walks the hash table
  // of the whole host.
  if (has_no_sockets(proc, pid, protocol)) return SocketTable();
  std::optional<SocketTable> table;
  proc.parsed(proc.of_process(pid, "net/" + std::string(protocol)),
              [&](std::string_view text) { return parse_socket_table(text, table); });
  return table;
}

}  // namespace cgmeter
