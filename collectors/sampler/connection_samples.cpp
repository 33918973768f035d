#include "collectors/sampler/connection_samples.h"

#include <algorithm>

namespace cgmeter {
namespace {

constexpr int kSendsOfStream = 3;
constexpr int kAnswersForServer = 2;
constexpr int kAnswersForClient = 10;
constexpr uint32_t kUnansweredMs = 1000;
constexpr uint32_t kLongestTickMs = 10;
constexpr size_t kMaxPeers = 4096;  // a crawler, for example, has an unbounded number of peers

/// Whether the socket has sent data more recently than it has received any. The segment counts are
/// checked too, because on a new connection the kernel starts both times at the handshake.
bool has_sent_last(const TcpSocket& socket) {
  return socket.segments_sent > 0 &&
         (socket.segments_received == 0 || socket.ms_since_sending < socket.ms_since_receiving);
}

bool has_received_last(const TcpSocket& socket) {
  return socket.segments_received > 0 &&
         (socket.segments_sent == 0 || socket.ms_since_receiving < socket.ms_since_sending);
}

}  // namespace

void ConnectionSamples::add_listeners(std::span<const TcpSocket> sockets) {
  std::set<Endpoint> waiting;  // SO_REUSEPORT gives an address several sockets
  std::set<Endpoint> full;
  std::map<uint64_t, uint32_t> drops;
  for (const TcpSocket& socket : sockets) {
    if (socket.state != TcpSocket::listening) continue;
    Listener& listener = listeners_[socket.local];
    listener.limit = socket.max_backlog;
    if (socket.backlog > 0) waiting.insert(socket.local);
    if (socket.backlog > socket.max_backlog) full.insert(socket.local);  // as sk_acceptq_is_full()
    if (const auto before = drops_.find(socket.inode); before != drops_.end())
      listener.dropped += socket.drops - before->second;
    drops[socket.inode] = socket.drops;
  }
  drops_ = std::move(drops);
  for (const Endpoint& address : waiting) ++listeners_[address].samples_waiting;
  for (const Endpoint& address : full) ++listeners_[address].samples_full;
}

// Updates the workload's outgoing connections. A connection that was awaiting a reply counts as
// answered if it has received data since the previous sample, or has closed.
void ConnectionSamples::update_connections(std::span<const TcpSocket> sockets,
                                           const std::set<uint16_t>& ports) {
  std::map<uint64_t, Connection> earlier = std::exchange(opened_, {});
  for (const TcpSocket& socket : sockets) {
    if (socket.state == TcpSocket::listening || ports.contains(socket.local.port)) continue;
    if (peers_.size() >= kMaxPeers && !peers_.contains(socket.remote)) continue;
    Connection& connection = opened_[socket.inode] = {
        socket, socket.state == TcpSocket::connecting || has_sent_last(socket)};
    const auto before = earlier.find(socket.inode);
    if (before == earlier.end() ||
        before->second.socket.segments_received != socket.segments_received)
      continue;
    const bool has_sent = before->second.socket.segments_sent != socket.segments_sent;
    connection.unanswered_sends = before->second.unanswered_sends + (has_sent ? 1 : 0);
    earlier.erase(before);
  }
  for (const auto& [inode, connection] : earlier) {
    if (connection.awaits_reply) ++peers_[connection.socket.remote].answers;
  }
}

void ConnectionSamples::add(std::span<const TcpSocket> sockets, bool has_reading_thread,
                            Clock::duration watched_for,
                            const std::set<uint16_t>& listening_ports) {
  add_listeners(sockets);
  update_connections(sockets, listening_ports);
  std::optional<uint32_t> longest_client_ms;
  for (const TcpSocket& socket : sockets) {
    if (socket.state == TcpSocket::established && listening_ports.contains(socket.local.port) &&
        has_received_last(socket))
      longest_client_ms = std::max(longest_client_ms.value_or(0), socket.ms_since_receiving);
  }
  std::set<Endpoint> awaited;
  for (const auto& [inode, connection] : opened_) {
    if (!connection.awaits_reply || connection.unanswered_sends >= kSendsOfStream) continue;
    Peer& peer = peers_[connection.socket.remote];
    const uint32_t age_ms = connection.socket.ms_since_sending;
    const bool is_new = std::chrono::milliseconds(age_ms) <= watched_for;
    const bool is_for_client = longest_client_ms && age_ms <= *longest_client_ms + kLongestTickMs;
    peer.is_silent = is_for_client && !is_new && peer.answers == 0;
    const bool counts =
        (is_for_client && (peer.answers >= kAnswersForServer || age_ms >= kUnansweredMs)) ||
        (has_reading_thread && peer.answers >= kAnswersForClient);
    if (!is_new || !counts) continue;
    awaited.insert(connection.socket.remote);
    ++peer.requests_seen;
    peer.ms_of_requests += age_ms;
  }
  for (const Endpoint& address : awaited) ++peers_[address].samples_waiting;
  if (!awaited.empty()) ++samples_waiting_;
}

// On average a sample sees a request halfway through its wait, so the estimate of the mean wait is
// twice the requests' mean age.
void ConnectionSamples::report(double weight, Observation& observation) const {
  observation.upstream_seconds = weight * samples_waiting_;
  for (const auto& [address, peer] : peers_) {
    if (peer.samples_waiting > 0) {
      observation.upstreams[address.text()] = {weight * peer.samples_waiting,
                                               2 * peer.ms_of_requests / peer.requests_seen / 1e3};
    } else if (peer.is_silent) {
      observation.silent_peers.push_back(address.text());
    }
  }
  for (const auto& [address, listener] : listeners_) {
    observation.listen_queues[address.text()] = {weight * listener.samples_waiting,
                                                 weight * listener.samples_full, listener.limit,
                                                 listener.dropped};
  }
}

std::map<Endpoint, std::set<Endpoint>> ConnectionSamples::peers() const {
  std::map<Endpoint, std::set<Endpoint>> ends;
  for (const auto& [address, peer] : peers_) {
    if (peer.samples_waiting > 0) ends.try_emplace(address);
  }
  for (const auto& [inode, connection] : opened_) {
    if (const auto peer = ends.find(connection.socket.remote); peer != ends.end())
      peer->second.insert(connection.socket.local);
  }
  return ends;
}

}  // namespace cgmeter
