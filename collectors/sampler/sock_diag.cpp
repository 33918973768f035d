#include "collectors/sampler/sock_diag.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

#include "base/files.h"

namespace cgmeter {
namespace {

using Bytes = std::span<const char>;

// The kernel's TCP states. <netinet/tcp.h> defines them too, but isn't included because its struct
// tcp_info is older than the kernel's.
constexpr uint32_t kEstablished = 1;
constexpr uint32_t kSynSent = 2;
constexpr uint32_t kListen = 10;

/// Copies a struct from the front of `bytes`. If `bytes` is too short, the remaining fields are 0.
template <typename Struct>
Struct struct_in(Bytes bytes) {
  Struct value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

/// Takes a netlink message or attribute of this length, with its padding, off the front.
Bytes take_aligned(Bytes& bytes, size_t length) {
  const Bytes taken = bytes.first(std::min(length, bytes.size()));
  bytes = bytes.subspan(std::min((length + 3) / 4 * 4, bytes.size()));
  return taken;
}

Endpoint endpoint_of(uint8_t family, std::span<const __be32, 4> words, __be16 port) {
  const Bytes bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
  return {family == AF_INET ? IpAddress(struct_in<in_addr>(bytes))
                            : IpAddress(struct_in<in6_addr>(bytes)),
          ntohs(port)};
}

TcpSocket socket_in(Bytes payload) {
  const auto message = struct_in<inet_diag_msg>(take_aligned(payload, sizeof(inet_diag_msg)));
  TcpSocket socket{
      .inode = message.idiag_inode,
      .local = endpoint_of(message.idiag_family, message.id.idiag_src, message.id.idiag_sport),
      .remote = endpoint_of(message.idiag_family, message.id.idiag_dst, message.id.idiag_dport),
      .backlog = message.idiag_rqueue,
      .max_backlog = message.idiag_wqueue};
  if (message.idiag_state == kSynSent) socket.state = TcpSocket::connecting;
  if (message.idiag_state == kListen) socket.state = TcpSocket::listening;
  while (payload.size() >= sizeof(rtattr)) {
    const auto attribute = struct_in<rtattr>(payload);
    const Bytes value = take_aligned(payload, std::max<size_t>(attribute.rta_len, sizeof attribute))
                            .subspan(sizeof attribute);
    if (attribute.rta_type == INET_DIAG_SKMEMINFO)
      socket.drops = struct_in<std::array<uint32_t, SK_MEMINFO_VARS>>(value)[SK_MEMINFO_DROPS];
    if (attribute.rta_type != INET_DIAG_INFO) continue;
    const auto info = struct_in<tcp_info>(value);
    socket.segments_sent = info.tcpi_data_segs_out;
    socket.segments_received = info.tcpi_data_segs_in;
    socket.ms_since_sending = info.tcpi_last_data_sent;
    socket.ms_since_receiving = info.tcpi_last_data_recv;
  }
  return socket;
}

/// Returns 0 or an errno.
int dump_sockets(int netlink, uint8_t family, std::vector<TcpSocket>& sockets) {
  struct Request {
    nlmsghdr header;
    inet_diag_req_v2 body;
  };
  const Request request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
                        {.sdiag_family = family,
                         .sdiag_protocol = IPPROTO_TCP,
                         .idiag_ext = 1U << (INET_DIAG_INFO - 1) | 1U << (INET_DIAG_SKMEMINFO - 1),
                         .idiag_states = 1U << kEstablished | 1U << kSynSent | 1U << kListen}};
  if (::send(netlink, &request, sizeof request, 0) < 0) return errno;
  std::vector<char> buffer(size_t{32} << 10);
  for (;;) {
    const ssize_t got =
        retry_interrupted([&] { return ::recv(netlink, buffer.data(), buffer.size(), 0); });
    if (got <= 0) return got < 0 ? errno : EPROTO;
    for (Bytes rest(buffer.data(), static_cast<size_t>(got)); rest.size() >= sizeof(nlmsghdr);) {
      const auto header = struct_in<nlmsghdr>(rest);
      const Bytes payload = take_aligned(rest, std::max<size_t>(header.nlmsg_len, sizeof header))
                                .subspan(sizeof header);
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR)
        return -struct_in<int>(payload);
      sockets.push_back(socket_in(payload));
    }
  }
}

/// Opens a sock_diag socket in the network namespace `network`, whose inode is `inode`. A socket
/// stays in the namespace in which it was created. So a temporary thread calls setns() and creates
/// the socket, and no thread has to switch back.
Result<Fd> open_netlink(const Fd& network, uint64_t inode) {
  struct stat own {};
  const bool is_own = ::stat("/proc/self/ns/net", &own) == 0 && own.st_ino == inode;
  Fd netlink;
  int error = 0;
  std::thread([&] {
    if (is_own || ::setns(network.get(), CLONE_NEWNET) == 0)
      netlink = Fd(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    error = errno;
  }).join();
  if (!netlink) return system_error(error, "can't enter a network namespace");
  return netlink;
}

}  // namespace

std::string Endpoint::text() const {
  return address.is_ipv4() ? fmt::format("{}:{}", address.text(), port)
                           : fmt::format("[{}]:{}", address.text(), port);
}

Result<const TcpTables::Table*> TcpTables::of_process(ProcFiles& proc, int pid) {
  const Fd network = open_at(proc.root(), proc.of_process(pid, "ns/net"));
  struct stat status {};
  if (!network || ::fstat(network.get(), &status) != 0)
    return system_error(errno == ENOENT ? ESRCH : errno, "can't open a network namespace");
  Table& table = by_namespace_[status.st_ino];
  if (table.is_current) return &table;
  if (!table.netlink) {
    auto netlink = open_netlink(network, status.st_ino);
    if (!netlink) return netlink.error();
    table.netlink = std::move(*netlink);
  }
  table.sockets.clear();
  for (const uint8_t family : std::array<uint8_t, 2>{AF_INET, AF_INET6}) {
    if (const int error = dump_sockets(table.netlink.get(), family, table.sockets))
      return system_error(error, "can't list the TCP sockets");
  }
  table.is_current = true;
  return &table;
}

void TcpTables::expire() {
  std::erase_if(by_namespace_, [](const auto& each) { return !each.second.is_current; });
  for (auto& [inode, table] : by_namespace_) table.is_current = false;
}

}  // namespace cgmeter
