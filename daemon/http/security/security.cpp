#include "daemon/http/security/security.h"

#include "base/log.h"
#include "base/result.h"
#include "daemon/http/security/web_findings.h"

namespace cgmeter {
namespace {

/// A file is briefly truncated while it is rewritten, and reading it then must not weaken security.
void reject_weaker_security(const WebConfig& before, const WebConfig& after) {
  if (before.tls.has_value() != after.tls.has_value()) {
    throw BadInput("turning TLS on or off needs a restart");
  }
  if (!before.users.empty() && after.users.empty()) {
    throw BadInput("turning basic auth off needs a restart");
  }
  if (before.rate_limit && !after.rate_limit) {
    throw BadInput("turning rate_limit off needs a restart");
  }
  if (!before.tls || !after.tls) return;
  if ((before.tls->demands_certificate() && !after.tls->demands_certificate()) ||
      (before.tls->verifies_certificate() && !after.tls->verifies_certificate()) ||
      (before.tls->allowed_names && !after.tls->allowed_names)) {
    throw BadInput("asking less of clients' certificates needs a restart");
  }
  if ((!before.tls->cipher_suites.empty() && after.tls->cipher_suites.empty()) ||
      (!before.tls->curves.empty() && after.tls->curves.empty())) {
    throw BadInput("removing cipher_suites or curve_preferences needs a restart");
  }
}

}  // namespace

WebSecurity::WebSecurity(std::string path) : path_(std::move(path)) {
  if (!path_.empty()) adopt(load_web_config(path_));
}

std::vector<Finding> WebSecurity::findings() const {
  if (path_.empty()) return {};
  std::vector<Finding> found = check_web_config(config_, tls_.get());
  for (Finding& finding : found) finding.text.insert(0, path_ + ": ");
  return found;
}

void WebSecurity::log_findings() const {
  FindingLog().write(findings());
}

void WebSecurity::refresh() {
  if (path_.empty() || Clock::now() - read_at_ < std::chrono::seconds(1)) return;
  read_at_ = Clock::now();
  try {
    WebConfig fresh = load_web_config(path_);
    located(path_, [&] { reject_weaker_security(config_, fresh); });
    if (fresh != config_) {
      adopt(std::move(fresh));
      log::info("took over the changes in {}", path_);
      log_findings();
    }
    last_error_.clear();
  } catch (const BadInput& bad) {
    if (std::exchange(last_error_, bad.what()) != bad.what()) {
      log::error("keeping the old web settings: {}", bad.what());
    }
  }
}

void WebSecurity::adopt(WebConfig config) {
  if (config.tls && config.tls != config_.tls) {
    tls_ = located(path_, [&] { return std::make_shared<const TlsCredentials>(*config.tls); });
  }
  config_ = std::move(config);
}

}  // namespace cgmeter
