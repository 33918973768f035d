#pragma once

#include <sys/socket.h>

#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "base/result.h"

namespace cgmeter {

/// Accepts connections on a listening socket. libmicrohttpd's own accept loop is not used: after
/// EMFILE or ENOMEM it spins, or stops accepting until a client disconnects, which scrapers never
/// do.
class Acceptor {
 public:
  struct Client {
    Fd socket;
    sockaddr_storage address{};
    socklen_t address_size = sizeof address;
  };

  /// While `has_room` returns false, new clients wait in the listen queue.
  Acceptor(EventLoop& loop, Fd listening, std::function<bool()> has_room,
           std::function<void(Result<Client>)> on_client);

 private:
  void watch();
  void accept_some();
  void pause();

  EventLoop& loop_;
  Fd listening_;
  std::function<bool()> has_room_;
  std::function<void(Result<Client>)> on_client_;
  std::optional<FdWatch> watch_;
  Timer resume_timer_;
};

}  // namespace cgmeter
