#include "daemon/http/security/tls.h"

#include <fmt/core.h>
#include <gnutls/x509.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "config/tls_algorithms.h"
#include "daemon/http/security/trial_handshake.h"

namespace cgmeter {
namespace {

using ClientAuth = TlsConfig::ClientAuth;

constexpr size_t kTls13 = 3;

gnutls_datum_t as_datum(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

void check_gnutls(int status, std::string_view what) {
  if (status < 0) throw BadInput(fmt::format("{}: {}", what, ::gnutls_strerror(status)));
}

/// Returns ":+KEYWORD", for a GnuTLS priority string, for each algorithm for which `prefix` plus
/// its name is in `chosen`. An empty `chosen` selects every algorithm.
template <typename Algorithms>
std::string keywords_of(const Algorithms& algorithms, const std::vector<std::string>& chosen = {},
                        std::string_view prefix = {}) {
  std::string keywords;
  for (const TlsAlgorithm& algorithm : algorithms) {
    const std::string name = fmt::format("{}{}", prefix, algorithm.name);
    if (chosen.empty() || std::ranges::count(chosen, name) > 0) {
      keywords += fmt::format(":+{}", algorithm.keyword);
    }
  }
  return keywords;
}

std::optional<Error> verify_client(gnutls_session_t session) {
  std::string purpose = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st as_client{GNUTLS_DT_KEY_PURPOSE_OID, as_datum(purpose).data, 0};
  unsigned problems = 0;
  if (const int status = ::gnutls_certificate_verify_peers(session, &as_client, 1, &problems)) {
    return Error{EBADMSG, fmt::format("it can't be verified: {}", ::gnutls_strerror(status))};
  }
  if (problems == 0) return std::nullopt;
  if ((problems & GNUTLS_CERT_SIGNER_NOT_FOUND) != 0) {
    return Error{ENOKEY, "its issuer is not in client_ca_file"};
  }
  if ((problems & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED)) != 0) {
    return Error{EKEYEXPIRED, "it or its issuer has expired, or is not valid yet"};
  }
  if ((problems & GNUTLS_CERT_PURPOSE_MISMATCH) != 0) {
    return Error{EPERM, "its extendedKeyUsage lacks clientAuth"};
  }
  gnutls_datum_t text{};
  ::gnutls_certificate_verification_status_print(problems, GNUTLS_CRT_X509, &text, 0);
  const std::unique_ptr<unsigned char, gnutls_free_function> owned(text.data, gnutls_free);
  return Error{EKEYREJECTED, std::string(trim({reinterpret_cast<char*>(text.data), text.size}))};
}

}  // namespace

TlsCredentials::TlsCredentials(TlsConfig config) : config_(std::move(config)) {
  load_certificate();
  if (!config_.client_ca.empty()) load_authorities();
  choose_algorithms();
  if (const int status = try_handshake([this](gnutls_session_t s) { return apply_to(s); })) {
    throw BadInput(
        fmt::format("no client could finish a handshake: {}", ::gnutls_strerror(status)),
        "use a key of RSA, P-256, P-384, P-521 or Ed25519, and versions and cipher_suites that "
        "go with it");
  }
}

void TlsCredentials::load_certificate() {
  gnutls_certificate_credentials_t credentials = nullptr;
  check_gnutls(::gnutls_certificate_allocate_credentials(&credentials), "TLS");
  credentials_.reset(credentials);
  const gnutls_datum_t chain = as_datum(config_.certificate);
  const gnutls_datum_t key = as_datum(config_.key);
  check_gnutls(
      ::gnutls_certificate_set_x509_key_mem(credentials, &chain, &key, GNUTLS_X509_FMT_PEM),
      "cert_file and key_file");
  gnutls_datum_t leaf{};
  check_gnutls(::gnutls_certificate_get_crt_raw(credentials, 0, 0, &leaf), "cert_file");
  const std::optional<Certificate> parsed = Certificate::parse(leaf);
  if (!parsed) throw BadInput("cert_file: the certificate is malformed");
  certificate_ = *parsed;
}

/// Loads client_ca_file. GnuTLS checks trusted CAs less strictly than Go's crypto/x509 does, so
/// this adds Go's checks of extendedKeyUsage and basicConstraints.
void TlsCredentials::load_authorities() {
  const gnutls_datum_t text = as_datum(config_.client_ca);
  gnutls_x509_crt_t* list = nullptr;
  unsigned count = 0;
  if (::gnutls_x509_crt_list_import2(&list, &count, &text, GNUTLS_X509_FMT_PEM, 0) < 0) {
    throw BadInput("client_ca_file: holds no certificate in PEM");
  }
  const auto free_list = [count](gnutls_x509_crt_t* owned) {
    std::for_each_n(owned, count, ::gnutls_x509_crt_deinit);
    gnutls_free(owned);
  };
  const std::unique_ptr<gnutls_x509_crt_t, decltype(free_list)> owned(list, free_list);
  bool has_version_1 = false;
  for (gnutls_x509_crt_t authority : std::span(list, count)) {
    const Certificate read = Certificate::of(authority);
    has_version_1 |= read.version == 1;
    has_unfit_authority_ |= !read.is_for_clients || (read.version > 1 && !read.has_constraints);
    if (!read.is_for_clients) continue;
    check_gnutls(::gnutls_certificate_set_x509_trust(credentials_.get(), &authority, 1),
                 "client_ca_file");
  }
  // GnuTLS treats any root without basicConstraints as an X.509 version 1 certificate, and lets it
  // issue certificates. Forbid that unless a CA really is of version 1.
  if (!has_version_1) {
    ::gnutls_certificate_set_verify_flags(credentials_.get(),
                                          GNUTLS_VERIFY_DO_NOT_ALLOW_X509_V1_CA_CRT);
  }
}

void TlsCredentials::choose_algorithms() {
  const std::string_view prefix = certificate_.has_rsa_key ? kRsaSuitePrefix : kEcdsaSuitePrefix;
  const std::string ciphers = keywords_of(kTls12Ciphers, config_.cipher_suites, prefix);
  has_tls12_suite_ = !ciphers.empty();
  if (!has_tls12_suite_ && config_.max_version < kTls13) {
    throw BadInput("cipher_suites has none for this certificate's key",
                   fmt::format("add one that starts with {}", prefix));
  }
  tls13_priorities_ = priorities_with(keywords_of(kTls13Suites));
  priorities_ = priorities_with(
      has_tls12_suite_ && config_.min_version < kTls13 ? ciphers : keywords_of(kTls13Suites));
}

TlsCredentials::Priorities TlsCredentials::priorities_with(const std::string& ciphers) const {
  std::string text = "NORMAL:%SERVER_PRECEDENCE:-VERS-ALL";
  for (size_t minor = has_tls12_suite_ ? config_.min_version : kTls13; minor <= config_.max_version;
       ++minor) {
    text += fmt::format(":+VERS-TLS1.{}", minor);
  }
  text += ":-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:-MAC-ALL:+AEAD:+SHA1:-CIPHER-ALL" + ciphers;
  text += ":-GROUP-ALL" + keywords_of(kTlsCurves, config_.curves);
  // Like Go's server, sign with the key whatever the certificate's keyUsage says, and let the
  // client decide whether to accept that.
  if (!certificate_.may_sign) text += ":%DEBUG_ALLOW_KEY_USAGE_VIOLATIONS";
  gnutls_priority_t priorities = nullptr;
  check_gnutls(::gnutls_priority_init(&priorities, text.c_str(), nullptr),
               "the versions, cipher_suites and curve_preferences");
  return {priorities, ::gnutls_priority_deinit};
}

bool TlsCredentials::apply_to(gnutls_session_t session) const {
  ::gnutls_certificate_server_set_request(
      session, config_.client_auth == ClientAuth::none ? GNUTLS_CERT_IGNORE : GNUTLS_CERT_REQUEST);
  // Pass the TLS 1.3 priorities to the callback in the session cache's pointer, which is unused
  // because there is no session cache.
  ::gnutls_db_set_ptr(session, tls13_priorities_.get());
  ::gnutls_handshake_set_post_client_hello_function(session, [](gnutls_session_t greeted) {
    if (::gnutls_protocol_get_version(greeted) != GNUTLS_TLS1_3) return 0;
    return ::gnutls_priority_set(greeted,
                                 static_cast<gnutls_priority_t>(::gnutls_db_get_ptr(greeted)));
  });
  // Set the priorities before the credentials: GnuTLS checks the certificate's keyUsage under the
  // priorities that are in effect at that moment.
  return ::gnutls_priority_set(session, priorities_.get()) == 0 &&
         ::gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials_.get()) == 0;
}

std::optional<Error> TlsCredentials::refusal_of(gnutls_session_t session,
                                                const gnutls_datum_t& presented) const {
  if (config_.verifies_certificate()) {
    if (auto problem = verify_client(session)) return problem;
  }
  if (!config_.allowed_names) return std::nullopt;
  const std::optional<Certificate> client = Certificate::parse(presented);
  if (client &&
      std::ranges::find_first_of(client->names, *config_.allowed_names) != client->names.end()) {
    return std::nullopt;
  }
  return Error{EACCES, "none of its alternative names is in client_allowed_sans"};
}

}  // namespace cgmeter
