#include "daemon/http/security/certificate.h"

#include <arpa/inet.h>

#include <array>
#include <memory>
#include <string_view>

namespace cgmeter {
namespace {

std::vector<std::string> alternative_names(gnutls_x509_crt_t certificate) {
  std::vector<std::string> names;
  for (unsigned index = 0;; ++index) {
    std::array<char, 2048> bytes{};
    size_t size = bytes.size();
    const int type =
        ::gnutls_x509_crt_get_subject_alt_name(certificate, index, bytes.data(), &size, nullptr);
    if (type < 0) return names;
    if (type == GNUTLS_SAN_DNSNAME || type == GNUTLS_SAN_RFC822NAME || type == GNUTLS_SAN_URI) {
      names.emplace_back(bytes.data(), size);
    } else if (type == GNUTLS_SAN_IPADDRESS && (size == 4 || size == 16)) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      ::inet_ntop(size == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
      names.emplace_back(text.data());
    }
  }
}

bool allows_client_auth(gnutls_x509_crt_t certificate) {
  for (unsigned index = 0;; ++index) {
    std::array<char, 256> oid{};
    size_t size = oid.size();
    const int status =
        ::gnutls_x509_crt_get_key_purpose_oid(certificate, index, oid.data(), &size, nullptr);
    if (status < 0) return index == 0 && status == GNUTLS_E_REQUESTED_DATA_NOT_AVAILABLE;
    const std::string_view purpose = oid.data();
    if (purpose == GNUTLS_KP_TLS_WWW_CLIENT || purpose == GNUTLS_KP_ANY) return true;
  }
}

}  // namespace

Certificate Certificate::of(gnutls_x509_crt_t parsed) {
  const int algorithm = ::gnutls_x509_crt_get_pk_algorithm(parsed, nullptr);
  unsigned usage = 0;
  const bool has_usage = ::gnutls_x509_crt_get_key_usage(parsed, &usage, nullptr) >= 0;
  return {.version = ::gnutls_x509_crt_get_version(parsed),
          .has_rsa_key = algorithm == GNUTLS_PK_RSA || algorithm == GNUTLS_PK_RSA_PSS,
          .may_sign = !has_usage || (usage & GNUTLS_KEY_DIGITAL_SIGNATURE) != 0,
          .is_for_clients = allows_client_auth(parsed),
          .has_constraints = ::gnutls_x509_crt_get_ca_status(parsed, nullptr) >= 0,
          .not_before = ::gnutls_x509_crt_get_activation_time(parsed),
          .not_after = ::gnutls_x509_crt_get_expiration_time(parsed),
          .names = alternative_names(parsed)};
}

std::optional<Certificate> Certificate::parse(const gnutls_datum_t& der) {
  gnutls_x509_crt_t parsed = nullptr;
  if (::gnutls_x509_crt_init(&parsed) != 0) return std::nullopt;
  const std::unique_ptr<gnutls_x509_crt_int, void (*)(gnutls_x509_crt_t)> owned(
      parsed, ::gnutls_x509_crt_deinit);
  if (::gnutls_x509_crt_import(parsed, &der, GNUTLS_X509_FMT_DER) != 0) return std::nullopt;
  return of(parsed);
}

}  // namespace cgmeter
