#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/ip_address.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  auto operator<=>(const Endpoint&) const = default;
  /// "10.0.0.7:80" or "[fd00::7]:80".
  std::string text() const;
};

struct TcpSocket {
  enum State { connecting, established, listening };

  State state = established;
  uint64_t inode = 0;  ///< 0 until a connection is accepted
  Endpoint local;
  Endpoint remote;
  uint32_t backlog = 0;  ///< the accept queue's length; this and the next two are for listeners
  uint32_t max_backlog = 0;
  uint32_t drops = 0;
  uint32_t segments_sent = 0;  ///< counts only segments that carry data, as does the next field
  uint32_t segments_received = 0;
  uint32_t ms_since_sending = 0;  ///< since data was last sent, with the resolution of a jiffy
  uint32_t ms_since_receiving = 0;
};

/// Lists the TCP sockets of processes' network namespaces, by sock_diag(7).
class TcpTables {
 public:
  struct Table {
    Fd netlink;
    std::vector<TcpSocket> sockets;
    bool is_current = false;
  };

  /// Returns the table of the process's network namespace, or ESRCH if the process has exited.
  /// Opening the process's namespace needs CAP_SYS_PTRACE, and entering a namespace other than the
  /// daemon's needs CAP_SYS_ADMIN. This object owns the table, which expire() may destroy.
  Result<const Table*> of_process(ProcFiles& proc, int pid);
  /// Marks every table as stale, so that its next use dumps the sockets again. Destroys the tables
  /// that were not used since the previous call, because an open netlink socket keeps its network
  /// namespace alive.
  void expire();

 private:
  std::map<uint64_t, Table> by_namespace_;  // by inode
};

}  // namespace cgmeter
