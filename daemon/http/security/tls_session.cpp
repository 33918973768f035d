#include "daemon/http/security/tls_session.h"

#include <fmt/core.h>
#include <gnutls/abstract.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <utility>

#include "daemon/http/probe.h"
#include "daemon/http/server/connection.h"

namespace cgmeter {
namespace {

/// Diagnoses a client that sent no ClientHello, by peeking at what it did send. GnuTLS has consumed
/// at most the 5 bytes of a record header, and the rest is still in the socket's receive queue.
std::optional<Error> why_no_hello(int socket) {
  std::array<char, 4096> bytes{};
  const ssize_t size = ::recv(socket, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  // A client that sent nothing was only testing the port, as load balancers do.
  if (size <= 0) return std::nullopt;
  const std::string_view unread(bytes.data(), static_cast<size_t>(size));
  if (unread.find(kProbeAgent) != std::string_view::npos) return std::nullopt;
  if (unread.find("HTTP/") == std::string_view::npos) {
    return Error{EBADMSG, "what the client sent is not TLS"};
  }
  return Error{EPROTO, "the client speaks plain HTTP", "have it use https"};
}

}  // namespace

MHD_OptionItem TlsSession::daemon_option() {
  gnutls_certificate_retrieve_function2* const no_certificate = [](auto...) { return -1; };
  return {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, reinterpret_cast<void*>(no_certificate)};
}

bool TlsSession::start() {
  // This overwrites libmicrohttpd's session pointer, which it reads only for pre-shared keys.
  ::gnutls_session_set_ptr(session(), this);
  ::gnutls_handshake_set_hook_function(session(), GNUTLS_HANDSHAKE_ANY, GNUTLS_HOOK_PRE, follow);
  return credentials_->apply_to(session());
}

int TlsSession::follow(gnutls_session_t session, unsigned type, unsigned /*when*/,
                       unsigned incoming, const gnutls_datum_t* /*message*/) {
  Step& step = static_cast<TlsSession*>(::gnutls_session_get_ptr(session))->step_;
  if (incoming == 0) {
    if (type == GNUTLS_HANDSHAKE_CERTIFICATE_PKT) step = Step::certificate_sent;
  } else if (type == GNUTLS_HANDSHAKE_CLIENT_HELLO || type == GNUTLS_HANDSHAKE_CLIENT_HELLO_V2) {
    step = Step::hello_received;
  } else if (type == GNUTLS_HANDSHAKE_CERTIFICATE_VERIFY) {
    step = Step::proof_received;
    // Like Go, accept a client whose keyUsage lacks digitalSignature. If enabled earlier in the
    // handshake, compatibility mode would also turn off the extended master secret and
    // encrypt-then-MAC.
    ::gnutls_session_enable_compatibility_mode(session);
  } else if (type == GNUTLS_HANDSHAKE_FINISHED) {
    step = Step::finished;
  }
  return 0;
}

bool TlsSession::accepts_client() {
  unsigned count = 0;
  const gnutls_datum_t* chain = ::gnutls_certificate_get_peers(session(), &count);
  if (chain == nullptr || count == 0) return !credentials_->config().demands_certificate();
  std::optional<Error> refusal = credentials_->refusal_of(session(), *chain);
  if (refusal && !std::exchange(refusal_reported_, true)) {
    refusal->message.insert(0, fmt::format("refused the certificate of {}: ", client_address()));
    report_(Fault::tls_certificate, *refusal);
  }
  return !refusal;
}

void TlsSession::closed() {
  std::optional<Error> failure = handshake_failure();
  if (!failure) return;
  failure->message.insert(0, fmt::format("the TLS handshake with {} failed: ", client_address()));
  report_(Fault::tls_handshake, *failure);
}

/// Each cause has a distinct errno, so that the first failure with each cause is logged.
std::optional<Error> TlsSession::handshake_failure() const {
  switch (step_) {
    case Step::none:
      return why_no_hello(socket_of(connection_));
    case Step::hello_received:
      return Error{EPROTONOSUPPORT, "no version, cipher suite or curve in common",
                   "compare the client's with min_version, max_version, cipher_suites and "
                   "curve_preferences"};
    case Step::certificate_sent:
      return Error{
          ECONNABORTED, "it ended after the client was sent our certificate",
          "see that the client trusts the issuer, and uses a name that the certificate has"};
    case Step::proof_received:
      return Error{EKEYREJECTED, "the client did not prove that it has its certificate's key"};
    case Step::finished:
      break;
  }
  return std::nullopt;
}

gnutls_session_t TlsSession::session() const {
  return static_cast<gnutls_session_t>(
      ::MHD_get_connection_info(connection_, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
}

std::string TlsSession::client_address() const {
  const sockaddr* address =
      ::MHD_get_connection_info(connection_, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  std::array<char, NI_MAXHOST> host{};
  if (::getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return "a client";
  }
  return host.data();
}

}  // namespace cgmeter
