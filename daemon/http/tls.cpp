#include "daemon/http/tls.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <gnutls/x509.h>

#include <algorithm>
#include <array>

#include "base/result.h"

namespace cgmeter {
namespace {

using ClientAuth = TlsConfig::ClientAuth;

gnutls_datum_t as_datum(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

void check_gnutls(int status, std::string_view what) {
  if (status < 0) throw BadInput(fmt::format("{}: {}", what, ::gnutls_strerror(status)));
}

}  // namespace

TlsCredentials::TlsCredentials(TlsConfig config) : config_(std::move(config)) {
  gnutls_certificate_credentials_t credentials = nullptr;
  check_gnutls(::gnutls_certificate_allocate_credentials(&credentials), "TLS");
  credentials_.reset(credentials);
  const gnutls_datum_t certificate = as_datum(config_.certificate);
  const gnutls_datum_t key = as_datum(config_.key);
  check_gnutls(
      ::gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM),
      "cert_file and key_file");
  if (!config_.client_ca.empty()) {
    const gnutls_datum_t authorities = as_datum(config_.client_ca);
    if (::gnutls_certificate_set_x509_trust_mem(credentials, &authorities, GNUTLS_X509_FMT_PEM) <=
        0) {
      throw BadInput("client_ca_file: holds no certificate in PEM");
    }
  }
  std::string versions = "NORMAL:-RSA:-VERS-ALL";  // no key exchange without forward secrecy
  for (size_t minor = config_.min_version; minor <= config_.max_version; ++minor) {
    versions += fmt::format(":+VERS-TLS1.{}", minor);
  }
  gnutls_priority_t priorities = nullptr;
  check_gnutls(::gnutls_priority_init(&priorities, versions.c_str(), nullptr), "TLS versions");
  priorities_.reset(priorities);
}

bool TlsCredentials::apply_to(gnutls_session_t session) const {
  ::gnutls_certificate_server_set_request(
      session, config_.client_auth == ClientAuth::none ? GNUTLS_CERT_IGNORE : GNUTLS_CERT_REQUEST);
  return ::gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials_.get()) == 0 &&
         ::gnutls_priority_set(session, priorities_.get()) == 0;
}

bool TlsCredentials::accepts_client(gnutls_session_t session) const {
  unsigned count = 0;
  const gnutls_datum_t* chain = ::gnutls_certificate_get_peers(session, &count);
  if (chain == nullptr || count == 0) return !config_.demands_certificate();
  if (!config_.verifies_certificate()) return true;

  std::string purpose = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st as_client{GNUTLS_DT_KEY_PURPOSE_OID, as_datum(purpose).data, 0};
  unsigned problems = 0;
  return ::gnutls_certificate_verify_peers(session, &as_client, 1, &problems) == 0 &&
         problems == 0 && (config_.allowed_names.empty() || has_allowed_name(*chain));
}

bool TlsCredentials::has_allowed_name(const gnutls_datum_t& certificate) const {
  gnutls_x509_crt_t parsed = nullptr;
  if (::gnutls_x509_crt_init(&parsed) != 0) return false;
  const std::unique_ptr<gnutls_x509_crt_int, void (*)(gnutls_x509_crt_t)> owned(
      parsed, ::gnutls_x509_crt_deinit);
  if (::gnutls_x509_crt_import(parsed, &certificate, GNUTLS_X509_FMT_DER) != 0) return false;
  for (unsigned index = 0;; ++index) {
    std::array<char, 2048> bytes{};
    size_t size = bytes.size();
    const int type =
        ::gnutls_x509_crt_get_subject_alt_name(parsed, index, bytes.data(), &size, nullptr);
    if (type < 0) return false;
    std::string name(bytes.data(), size);
    if (type == GNUTLS_SAN_IPADDRESS) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      ::inet_ntop(size == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
      name = text.data();
    }
    if (std::ranges::count(config_.allowed_names, name) > 0) return true;
  }
}

}  // namespace cgmeter
