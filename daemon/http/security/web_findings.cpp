#include "daemon/http/security/web_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"

namespace cgmeter {
namespace {

Finding web_warning(std::string text, std::string remedy = {}) {
  return {Finding::warning, "web", std::move(text), std::move(remedy)};
}

void check_server_certificate(const TlsCredentials& tls, std::vector<Finding>& findings) {
  const Certificate& certificate = tls.certificate();
  if (!certificate.may_sign) {
    findings.push_back(web_warning(
        "the certificate's keyUsage lacks digitalSignature: Prometheus accepts that, but some "
        "clients don't",
        "Add digitalSignature when you next renew it"));
  }
  const std::time_t now = std::time(nullptr);
  if (now > certificate.not_after) {
    findings.push_back(web_warning("the certificate has expired", "Renew it"));
  } else if (now < certificate.not_before) {
    findings.push_back(web_warning("the certificate is not valid yet", "Check the host's clock"));
  }
  if (!tls.has_tls12_suite() && tls.config().min_version < tls.config().max_version) {
    findings.push_back(web_warning(
        "cipher_suites has none for this certificate's key, so only TLS 1.3 is served"));
  }
}

void check_client_auth(const TlsCredentials& credentials, std::vector<Finding>& findings) {
  const TlsConfig& tls = credentials.config();
  if (!tls.verifies_certificate() && (!tls.client_ca.empty() || tls.allowed_names)) {
    findings.push_back(
        web_warning("this client_auth_type does not verify clients, so anybody can make a "
                    "certificate that passes",
                    "Set client_auth_type: RequireAndVerifyClientCert"));
  }
  if (tls.verifies_certificate() && tls.client_ca.empty()) {
    findings.push_back(
        web_warning("there is no client CA, so only clients without a certificate are admitted",
                    "Set client_ca_file"));
  }
  if (tls.verifies_certificate() && credentials.has_unfit_authority()) {
    findings.push_back(web_warning(
        "a client CA is not fit to issue clients' certificates",
        "Give it basicConstraints of CA:TRUE, and clientAuth if it has an extendedKeyUsage"));
  }
  if (tls.allowed_names && tls.allowed_names->empty()) {
    findings.push_back(web_warning("client_allowed_sans is empty, so every client is refused",
                                   "Add a name, or remove the key"));
  }
}

void check_header_values(const WebConfig& config, std::vector<Finding>& findings) {
  const std::map<std::string, std::vector<std::string>> choices{
      {"X-Content-Type-Options", {"nosniff"}}, {"X-Frame-Options", {"deny", "sameorigin"}}};
  for (const auto& [name, value] : config.headers) {
    const auto allowed = choices.find(name);
    if (allowed == choices.end() || std::ranges::count(allowed->second, value) > 0) continue;
    findings.push_back(web_warning(
        fmt::format("'{}: {}' is sent, but Prometheus would refuse that value", name, value),
        "Use " + join(allowed->second, " or ")));
  }
}

}  // namespace

std::vector<Finding> check_web_config(const WebConfig& config, const TlsCredentials* tls) {
  std::vector<Finding> findings;
  if (tls != nullptr) {
    check_server_certificate(*tls, findings);
    check_client_auth(*tls, findings);
  } else if (config.users.empty()) {
    findings.push_back(web_warning("it sets up neither TLS nor users"));
  }
  check_header_values(config, findings);
  if (config.rate_limit && config.rate_limit->burst == 0) {
    findings.push_back(web_warning("rate_limit has a burst of 0, so every request is refused",
                                   "Set burst to 1 or more"));
  }
  if (config.asks_for_http2) {
    findings.push_back({Finding::note, "web", "http2 has no effect: clients use HTTP/1.1"});
  }
  return findings;
}

}  // namespace cgmeter
