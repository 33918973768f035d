#include "daemon/http/security.h"

#include "base/log.h"
#include "base/result.h"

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
  if (before.tls && ((before.tls->demands_certificate() && !after.tls->demands_certificate()) ||
                     (before.tls->verifies_certificate() && !after.tls->verifies_certificate()) ||
                     (!before.tls->allowed_names.empty() && after.tls->allowed_names.empty()))) {
    throw BadInput("asking less of clients' certificates needs a restart");
  }
}

}  // namespace

WebSecurity::WebSecurity(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  adopt(load_web_config(path_));
  if (!config_.tls && config_.users.empty()) log::warn("{} sets up neither TLS nor users", path_);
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
