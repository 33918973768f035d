#pragma once

#include <map>
#include <set>
#include <span>

#include "base/clock.h"
#include "collectors/sampler/sock_diag.h"
#include "metrics/verdict/observation.h"

namespace cgmeter {

/// Finds a workload's waits for upstreams, and its clients' waits to be accepted, from samples of
/// its TCP sockets.
///
/// A connection that the workload opened "awaits a reply" if the workload has sent data since it
/// last received any. That is also true of a long poll, and of a stream that flows one way. So such
/// a connection counts only in one of two cases:
///
/// - A client of the workload has been waiting for at least as long, and the peer answers requests
///   or has left a new one unanswered for a second.
/// - A thread is blocked reading or polling, and the peer has answered many requests.
class ConnectionSamples {
 public:
  /// `sockets` are the workload's. `watched_for` is the time since the first sample. A
  /// connection was accepted if its own port is among the `listening_ports` of its namespace.
  void add(std::span<const TcpSocket> sockets, bool has_reading_thread, Clock::duration watched_for,
           const std::set<uint16_t>& listening_ports);
  /// `weight` is the seconds that each sample stands for.
  void report(double weight, Observation& observation) const;

  /// The peers that the workload has waited for, each with the workload's own ends of its
  /// connections to that peer at the latest sample.
  std::map<Endpoint, std::set<Endpoint>> peers() const;

 private:
  struct Connection {
    TcpSocket socket;  // at the latest sample
    bool awaits_reply = false;
    int unanswered_sends = 0;  // samples in a row at which it had sent more and received nothing
  };
  struct Peer {
    int answers = 0;
    int samples_waiting = 0;
    int requests_seen = 0;
    double ms_of_requests = 0;  // the sum of their ages when they were seen
    bool is_silent = false;
  };
  struct Listener {
    int samples_waiting = 0;
    int samples_full = 0;
    uint32_t limit = 0;
    uint64_t dropped = 0;
  };

  void add_listeners(std::span<const TcpSocket> sockets);
  void update_connections(std::span<const TcpSocket> sockets, const std::set<uint16_t>& ports);

  std::map<uint64_t, Connection> opened_;  // by inode
  std::map<uint64_t, uint32_t> drops_;     // by a listener's inode
  std::map<Endpoint, Peer> peers_;
  std::map<Endpoint, Listener> listeners_;
  int samples_waiting_ = 0;
};

}  // namespace cgmeter
