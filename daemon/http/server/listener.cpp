#include "daemon/http/server/listener.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

namespace cgmeter {
namespace {

/// On failure errno says why.
Fd bind_and_listen(const addrinfo& where) {
  Fd socket(::socket(where.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return socket;
  const int on = 1;
  const int off = 0;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (where.ai_family == AF_INET6) {
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  if (::bind(socket.get(), where.ai_addr, where.ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    socket.reset();
  }
  return socket;
}

Result<Fd> listen_on_host(const std::string& host, uint16_t port) {
  const auto list = resolve_address({host, port});
  if (!list)
    throw BadInput(fmt::format("--web.listen-address: '{}': {}", host, list.error().message));
  const addrinfo* found = list->get();
  const addrinfo* chosen = found;
  for (const addrinfo* next = found; next != nullptr && chosen->ai_family != AF_INET;
       next = next->ai_next) {
    if (next->ai_family == AF_INET) chosen = next;  // "localhost" means 127.0.0.1, as in Go
  }
  Fd socket = bind_and_listen(*chosen);
  if (!socket) return Error{errno, ""};
  return socket;
}

std::string local_address(int socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket, address, &size) != 0 ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "an unknown address";
  }
  return join_host_port(host.data(), port.data());
}

}  // namespace

Result<AddressList> resolve_address(const ListenAddress& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = ::getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return Error{0, ::gai_strerror(error)};
  }
  return AddressList(found, ::freeaddrinfo);
}

Result<Listener> listen_on(const std::string& address) {
  const auto [host, port] = parse_listen_address(address);
  Result<Fd> socket = listen_on_host(host.empty() ? "::" : host, port);
  if (!socket && host.empty() && socket.error().code != EADDRINUSE) {
    socket = listen_on_host("0.0.0.0", port);  // a kernel without IPv6
  }
  if (!socket) {
    return system_error(socket.error().code, "can't listen on " + address,
                        "--web.listen-address chooses another");
  }
  std::string bound = local_address(socket->get());
  return Listener{std::move(*socket), std::move(bound)};
}

}  // namespace cgmeter
