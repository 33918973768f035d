#include "daemon/http/server/delivery.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstddef>

namespace cgmeter {

Delivery Delivery::on(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
      size <= offsetof(tcp_info, tcpi_rwnd_limited)) {
    // An emulator may lack these fields. stall_time() then uses only the time since the last write.
    return {.has_backlog = true};
  }
  return {info.tcpi_bytes_acked, std::chrono::microseconds(info.tcpi_rwnd_limited),
          info.tcpi_notsent_bytes > 0 || info.tcpi_unacked > 0,
          std::chrono::milliseconds(info.tcpi_last_data_recv)};
}

bool has_unread_data(int socket) {
  int bytes = 0;
  return ::ioctl(socket, FIONREAD, &bytes) == 0 && bytes > 0;
}

Clock::duration stall_time(const Delivery& start, const Delivery& now,
                           Clock::duration since_last_write) {
  // The credit is 1 microsecond per byte, up to 1 s. Clients that read nothing are thus evicted
  // before a scraper that pauses, and no client earns enough to block others for long.
  constexpr uint64_t kMaxCreditedBytes = 1'000'000;
  const std::chrono::microseconds credit(std::min(now.bytes_acked, kMaxCreditedBytes));
  // window_full detects a slow reader; since_last_write detects a client that has vanished.
  return std::max(now.window_full - start.window_full,
                  now.has_backlog ? since_last_write : Clock::duration::zero()) -
         credit;
}

}  // namespace cgmeter
