#pragma once

#include <gnutls/gnutls.h>

#include <memory>
#include <optional>

#include "base/result.h"
#include "config/web_config.h"
#include "daemon/http/security/certificate.h"

namespace cgmeter {

/// A TlsConfig loaded into GnuTLS. It must outlive the sessions that it was applied to.
class TlsCredentials {
 public:
  /// Throws BadInput, also if no client could finish a handshake.
  explicit TlsCredentials(TlsConfig config);

  const TlsConfig& config() const { return config_; }
  const Certificate& certificate() const { return certificate_; }
  /// False if no suite in cipher_suites works with the certificate's key, which leaves only TLS
  /// 1.3.
  bool has_tls12_suite() const { return has_tls12_suite_; }
  /// Whether any client CA has an extendedKeyUsage that excludes clientAuth, or lacks the
  /// basicConstraints that an issuer needs.
  bool has_unfit_authority() const { return has_unfit_authority_; }

  /// Call it before the handshake. A client certificate is requested but not required, so that
  /// health probes, which have none, can connect.
  [[nodiscard]] bool apply_to(gnutls_session_t session) const;

  /// Why the config rejects the certificate that the client presented, or nullopt if it is
  /// accepted.
  std::optional<Error> refusal_of(gnutls_session_t session, const gnutls_datum_t& presented) const;

 private:
  using Priorities = std::unique_ptr<gnutls_priority_st, void (*)(gnutls_priority_t)>;

  void load_certificate();
  void load_authorities();
  void choose_algorithms();
  Priorities priorities_with(const std::string& ciphers) const;

  TlsConfig config_;
  Certificate certificate_;
  bool has_tls12_suite_ = true;
  bool has_unfit_authority_ = false;
  std::unique_ptr<gnutls_certificate_credentials_st, void (*)(gnutls_certificate_credentials_t)>
      credentials_{nullptr, ::gnutls_certificate_free_credentials};
  // GnuTLS has one list of ciphers for all TLS versions, but cipher_suites must not restrict TLS
  // 1.3. So a session starts with priorities_, and switches to tls13_priorities_ if it negotiates
  // TLS 1.3.
  Priorities priorities_{nullptr, ::gnutls_priority_deinit};
  Priorities tls13_priorities_{nullptr, ::gnutls_priority_deinit};
};

}  // namespace cgmeter
