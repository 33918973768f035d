#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/fd.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {

struct Endpoint {
  std::array<uint8_t, 16> address{};  ///< IPv6, or IPv4 mapped into it
  uint16_t port = 0;

  auto operator<=>(const Endpoint&) const = default;
  bool is_loopback() const;
  bool is_wildcard() const;
  /// "10.0.0.7:80" or "[fd00::7]:80".
  std::string text() const;
};

struct TcpSocket {
  enum State { connecting, established, listening };

  State state = established;
  uint64_t inode = 0;  ///< 0 until a connection is accepted
  Endpoint local;
  Endpoint remote;
  uint32_t backlog = 0;  ///< this and the next two are a listener's
  uint32_t max_backlog = 0;
  uint32_t drops = 0;
  uint32_t segments_sent = 0;  ///< with data
  uint32_t segments_received = 0;
  uint32_t ms_since_sending = 0;  ///< data; in steps of a tick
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

  /// The table of the process's namespace, or ESRCH if it has exited. Looking at the process needs
  /// CAP_SYS_PTRACE, and entering another namespace CAP_SYS_ADMIN.
  Result<const Table*> of_process(ProcFiles& proc, int pid);
  /// Has each table read again at its next use, and closes the tables that had no use, as a netlink
  /// socket keeps its namespace alive.
  void expire();

 private:
  std::map<uint64_t, Table> by_namespace_;  // by inode
};

}  // namespace cgmeter
