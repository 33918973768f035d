#pragma once

#include <microhttpd.h>

#include <functional>
#include <memory>

#include "base/faults.h"
#include "daemon/http/security/tls.h"

namespace cgmeter {

/// The TLS of one connection: sets it up, judges the client's certificate, and reports failures.
///
/// libmicrohttpd discards the error of a failed handshake, and frees the session before it reports
/// that the connection has closed. So the cause is inferred from how far the handshake got.
class TlsSession {
 public:
  using Reporter = std::function<void(Fault reason, const Error&)>;

  TlsSession(MHD_Connection* connection, std::shared_ptr<const TlsCredentials> credentials,
             Reporter report)
      : connection_(connection), credentials_(std::move(credentials)), report_(std::move(report)) {}
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  /// The option that lets libmicrohttpd start without a certificate. If it had a certificate,
  /// libmicrohttpd would apply it to every session before start() runs, and GnuTLS would turn TLS
  /// 1.3 off irreversibly if it rejected that certificate's keyUsage.
  static MHD_OptionItem daemon_option();

  /// Call it before the handshake.
  [[nodiscard]] bool start();

  /// Whether the client's certificate, or its lack of one, satisfies client_auth_type. A
  /// certificate that is refused is reported, once.
  bool accepts_client();

  /// Call it when libmicrohttpd says that the connection has closed. Reports a failed handshake.
  void closed();

 private:
  /// The latest step of the handshake.
  enum class Step { none, hello_received, certificate_sent, proof_received, finished };

  static int follow(gnutls_session_t session, unsigned type, unsigned when, unsigned incoming,
                    const gnutls_datum_t* message);
  gnutls_session_t session() const;
  std::optional<Error> handshake_failure() const;
  std::string client_address() const;

  MHD_Connection* connection_;
  std::shared_ptr<const TlsCredentials> credentials_;
  Reporter report_;
  Step step_ = Step::none;
  bool refusal_reported_ = false;
};

}  // namespace cgmeter
