#include "daemon/http/security/trial_handshake.h"

#include <cerrno>
#include <memory>
#include <string>

namespace cgmeter {
namespace {

/// One side of the connection.
class TrialPeer {
 public:
  /// `role` is GNUTLS_SERVER or GNUTLS_CLIENT.
  TrialPeer(unsigned role, std::string& incoming, std::string& outgoing) {
    gnutls_session_t session = nullptr;
    if (::gnutls_init(&session, role | GNUTLS_NONBLOCK) != 0) return;
    session_.reset(session);
    ::gnutls_handshake_set_timeout(session, 0);
    ::gnutls_transport_set_ptr2(session, &incoming, &outgoing);
    ::gnutls_transport_set_pull_function(session, pull);
    ::gnutls_transport_set_push_function(session, push);
  }

  /// Null if memory ran out.
  gnutls_session_t session() const { return session_.get(); }

  /// Continues the handshake as far as the received bytes allow. Returns GNUTLS_E_AGAIN until the
  /// handshake has ended.
  int advance() {
    if (status_ == GNUTLS_E_AGAIN) status_ = ::gnutls_handshake(session());
    return status_;
  }

 private:
  static ssize_t pull(gnutls_transport_ptr_t from, void* to, size_t capacity) {
    std::string& bytes = *static_cast<std::string*>(from);
    if (bytes.empty()) {
      errno = EAGAIN;
      return -1;
    }
    const size_t size = bytes.copy(static_cast<char*>(to), capacity);
    bytes.erase(0, size);
    return static_cast<ssize_t>(size);
  }

  static ssize_t push(gnutls_transport_ptr_t to, const void* from, size_t size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(from), size);
    return static_cast<ssize_t>(size);
  }

  std::unique_ptr<gnutls_session_int, void (*)(gnutls_session_t)> session_{nullptr,
                                                                           ::gnutls_deinit};
  int status_ = GNUTLS_E_AGAIN;
};

}  // namespace

int try_handshake(const std::function<bool(gnutls_session_t)>& set_up) {
  gnutls_certificate_credentials_t anonymous = nullptr;
  if (const int status = ::gnutls_certificate_allocate_credentials(&anonymous)) return status;
  const std::unique_ptr<gnutls_certificate_credentials_st,
                        void (*)(gnutls_certificate_credentials_t)>
      owned(anonymous, ::gnutls_certificate_free_credentials);
  std::string to_server;
  std::string to_client;
  TrialPeer server(GNUTLS_SERVER, to_server, to_client);
  TrialPeer client(GNUTLS_CLIENT, to_client, to_server);
  if (server.session() == nullptr || client.session() == nullptr || !set_up(server.session()) ||
      ::gnutls_priority_set_direct(client.session(), "NORMAL:%COMPAT", nullptr) != 0 ||
      ::gnutls_credentials_set(client.session(), GNUTLS_CRD_CERTIFICATE, anonymous) != 0) {
    return GNUTLS_E_INTERNAL_ERROR;
  }
  ::gnutls_handshake_set_max_packet_length(client.session(), 0);  // a chain of any length

  constexpr int kMaxRoundTrips = 8;  // a handshake takes three at most
  for (int trip = 0; trip < kMaxRoundTrips; ++trip) {
    if (const int status = client.advance(); status != 0 && status != GNUTLS_E_AGAIN) return status;
    if (const int status = server.advance(); status != GNUTLS_E_AGAIN) return status;
  }
  return GNUTLS_E_TIMEDOUT;
}

}  // namespace cgmeter
