#include "daemon/http/probe.h"

#include <fmt/core.h>
#include <gnutls/gnutls.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "base/fd.h"
#include "base/text.h"
#include "daemon/http/server/listener.h"

namespace cgmeter {
namespace {

constexpr size_t kStatusPrefixBytes = std::string_view("HTTP/1.1 200").size();

std::string authority_of(const ListenAddress& address) {
  return join_host_port(address.host, std::to_string(address.port));
}

Result<Fd> connect_to(const ListenAddress& address, std::chrono::milliseconds timeout) {
  const auto list = resolve_address(address);
  if (!list) return list.error();
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  int error = 0;
  for (const addrinfo* next = list->get(); next != nullptr; next = next->ai_next) {
    Fd socket(::socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        ::connect(socket.get(), next->ai_addr, next->ai_addrlen) == 0) {
      return socket;
    }
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  return system_error(error, "can't connect");
}

Error no_answer_in_time() {
  return {ETIMEDOUT, "no answer in time"};
}

/// The start of the response; shorter if the peer hangs up.
Result<std::string> request_plain(int socket, std::string_view request) {
  std::string reply(kStatusPrefixBytes, '\0');
  if (::send(socket, request.data(), request.size(), MSG_NOSIGNAL) < 0) return std::string();
  const ssize_t got = ::recv(socket, reply.data(), reply.size(), MSG_WAITALL);
  if (got < 0 && errno == EAGAIN) return no_answer_in_time();
  reply.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return reply;
}

Result<std::string> request_over_tls(int socket, std::string_view request) {
  const auto failure = [](ssize_t status) {
    if (status == GNUTLS_E_AGAIN) return no_answer_in_time();
    return Error{EPROTO, fmt::format("TLS: {}", ::gnutls_strerror(static_cast<int>(status)))};
  };
  gnutls_certificate_credentials_t credentials = nullptr;
  if (const int status = ::gnutls_certificate_allocate_credentials(&credentials)) {
    return failure(status);
  }
  const std::unique_ptr<gnutls_certificate_credentials_st,
                        void (*)(gnutls_certificate_credentials_t)>
      owned_credentials(credentials, ::gnutls_certificate_free_credentials);
  gnutls_session_t session = nullptr;
  // Without session tickets, GNUTLS_E_AGAIN can only be the socket's timeout.
  if (const int status =
          ::gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL | GNUTLS_NO_TICKETS)) {
    return failure(status);
  }
  const std::unique_ptr<gnutls_session_int, void (*)(gnutls_session_t)> owned_session(
      session, ::gnutls_deinit);
  ::gnutls_transport_set_int(session, socket);

  ssize_t status = ::gnutls_set_default_priority(session);
  ::gnutls_session_enable_compatibility_mode(session);  // accepts any keyUsage
  if (status >= 0) status = ::gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
  if (status >= 0) status = ::gnutls_handshake(session);
  if (status >= 0) status = ::gnutls_record_send(session, request.data(), request.size());
  std::string reply(kStatusPrefixBytes, '\0');
  if (status >= 0) status = ::gnutls_record_recv(session, reply.data(), reply.size());
  if (status < 0) return failure(status);
  reply.resize(static_cast<size_t>(status));
  return reply;
}

}  // namespace

std::string ProbeTarget::url() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", authority_of(address), path);
}

ProbeTarget parse_probe_url(std::string_view url) {
  const bool tls = url.starts_with("https://");
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  if ((!tls && !url.starts_with("http://")) || std::ranges::any_of(url, is_blank)) {
    throw BadInput(fmt::format("'{}' is not a URL such as http://localhost:8080/healthz", url));
  }
  const auto [authority, path] = split_once(url.substr(url.find("//") + 2), '/');
  std::string address(authority);
  if (address.ends_with(']') || address.find(':') == std::string::npos) {
    address += tls ? ":443" : ":80";
  }
  return {parse_listen_address(address), "/" + std::string(path), tls};
}

Result<unsigned> probe_status(const ProbeTarget& target, std::chrono::milliseconds timeout) {
  const Result<Fd> socket = connect_to(target.address, timeout);
  if (!socket) return socket.error();
  const std::string request =
      fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}\r\nConnection: close\r\n\r\n", target.path,
                  authority_of(target.address), kProbeHeader);
  const auto reply = (target.tls ? request_over_tls : request_plain)(socket->get(), request);
  if (!reply) return reply.error();
  const auto [protocol, code] = split_once(*reply, ' ');
  const auto status = parse_unsigned(code);
  if (!protocol.starts_with("HTTP/") || !status) return Error{EPROTO, "the answer is not HTTP"};
  return static_cast<unsigned>(*status);
}

}  // namespace cgmeter
