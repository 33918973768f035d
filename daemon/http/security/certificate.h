#pragma once

#include <gnutls/x509.h>

#include <ctime>
#include <optional>
#include <string>
#include <vector>

namespace cgmeter {

/// What cgmeter needs to know of an X.509 certificate.
struct Certificate {
  int version = 3;
  bool has_rsa_key = false;
  bool may_sign = true;          ///< false if it has a keyUsage without digitalSignature
  bool is_for_clients = true;    ///< false if it has an extendedKeyUsage that excludes clientAuth
  bool has_constraints = false;  ///< whether it has a basicConstraints extension
  std::time_t not_before = 0;
  std::time_t not_after = 0;
  std::vector<std::string> names;  ///< its alternative names: DNS, email, IP and URI

  static Certificate of(gnutls_x509_crt_t parsed);
  /// Nothing if `der` is malformed.
  static std::optional<Certificate> parse(const gnutls_datum_t& der);
};

}  // namespace cgmeter
