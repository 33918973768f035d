#pragma once

#include <map>
#include <set>
#include <span>

#include "base/clock.h"
#include "collectors/sampler/sock_diag.h"
#include "metrics/verdict/observation.h"

namespace cgmeter {

/// Estimates, from samples of a workload's TCP sockets, how long the workload waits for upstream
/// servers, and how long its clients wait in its accept queues.
///
/// An outgoing connection "awaits a reply" if the workload has sent data since it last received
/// any. That is also true of a long poll, and of a stream that flows one way. So such a connection
/// counts as a wait only in one of two cases:
///
/// - One of the workload's own clients has been waiting at least as long as the connection has. In
///   addition, the peer has answered requests before, or has left a request that was sent after
///   sampling began unanswered for a second.
/// - A thread is blocked reading or polling, and the peer has answered many requests.
class ConnectionSamples {
 public:
  /// Adds one sample of the workload's `sockets`. `watched_for` is the time since the first sample.
  /// A connection counts as incoming if its local port is among `listening_ports`, which are those
  /// of the whole network namespace.
  void add(std::span<const TcpSocket> sockets, bool has_reading_thread, Clock::duration watched_for,
           const std::set<uint16_t>& listening_ports);
  /// `weight` is the seconds that each sample stands for.
  void report(double weight, Observation& observation) const;

  /// Maps each peer that the workload has waited for to the local endpoints of the workload's
  /// connections to that peer, as of the latest sample.
  std::map<Endpoint, std::set<Endpoint>> peers() const;

 private:
  struct Connection {
    TcpSocket socket;  // at the latest sample
    bool awaits_reply = false;
    int unanswered_sends = 0;  // samples with newly sent data, since data was last received
  };
  struct Peer {
    int answers = 0;
    int samples_waiting = 0;
    int requests_seen = 0;
    double ms_of_requests = 0;  // the sum of the requests' ages at the samples that saw them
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
