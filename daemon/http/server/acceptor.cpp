#include "daemon/http/server/acceptor.h"

#include <linux/tcp.h>
#include <netinet/in.h>

namespace cgmeter {
namespace {

constexpr int kAcceptBatch = 8;  // then the event loop serves the open connections
constexpr std::chrono::milliseconds kAcceptPause{20};
/// For TCP_NOTSENT_LOWAT. Without this limit the kernel buffers 4 MiB for each client that doesn't
/// read, and charges the memory to our cgroup.
constexpr int kMaxUnsentBytes = 128 << 10;

}  // namespace

Acceptor::Acceptor(EventLoop& loop, Fd listening, std::function<bool()> has_room,
                   std::function<void(Result<Client>)> on_client)
    : loop_(loop),
      listening_(std::move(listening)),
      has_room_(std::move(has_room)),
      on_client_(std::move(on_client)),
      resume_timer_(loop, [this] { watch(); }) {
  watch();
}

void Acceptor::watch() {
  watch_.emplace(loop_, listening_.get(), [this] { accept_some(); });
}

void Acceptor::accept_some() {
  for (int count = 0; count < kAcceptBatch; ++count) {
    if (!has_room_()) return pause();
    Client client;
    client.socket = Fd(::accept4(listening_.get(), reinterpret_cast<sockaddr*>(&client.address),
                                 &client.address_size, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client.socket) {
      const int error = errno;
      if (error == EAGAIN || error == EINTR || error == ECONNABORTED) return;
      on_client_(system_error(error, "can't accept a connection"));
      return pause();
    }
    ::setsockopt(client.socket.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMaxUnsentBytes,
                 sizeof kMaxUnsentBytes);
    on_client_(std::move(client));
  }
}

void Acceptor::pause() {
  watch_.reset();
  resume_timer_.arm(kAcceptPause);
}

}  // namespace cgmeter
