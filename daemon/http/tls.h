#pragma once

#include <gnutls/gnutls.h>

#include <memory>

#include "config/web_config.h"

namespace cgmeter {

/// A TlsConfig loaded into GnuTLS. It must outlive the sessions that it was applied to.
class TlsCredentials {
 public:
  /// Throws BadInput.
  explicit TlsCredentials(TlsConfig config);

  const TlsConfig& config() const { return config_; }

  /// Call it before the handshake. A client certificate is requested but not required, so that
  /// health probes, which have none, can connect.
  [[nodiscard]] bool apply_to(gnutls_session_t session) const;

  /// Whether the client's certificate, or its lack of one, satisfies client_auth_type.
  bool accepts_client(gnutls_session_t session) const;

 private:
  bool has_allowed_name(const gnutls_datum_t& certificate) const;

  TlsConfig config_;
  std::unique_ptr<gnutls_certificate_credentials_st, void (*)(gnutls_certificate_credentials_t)>
      credentials_{nullptr, ::gnutls_certificate_free_credentials};
  std::unique_ptr<gnutls_priority_st, void (*)(gnutls_priority_t)> priorities_{
      nullptr, ::gnutls_priority_deinit};
};

}  // namespace cgmeter
