#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "config/web_config.h"
#include "daemon/findings.h"
#include "daemon/http/security/tls.h"

namespace cgmeter {

/// The current contents of --web.config.file, reloaded so that renewed certificates and changed
/// users need no restart. Use it on the HTTP thread only.
class WebSecurity {
 public:
  /// An empty `path` means no TLS and no authentication. Throws BadInput.
  explicit WebSecurity(std::string path);

  /// Reloads the files, at most once a second. On an error, logs it and keeps the old settings.
  void refresh();

  /// The notes and warnings about the current settings. refresh() logs these findings whenever it
  /// loads changed settings.
  std::vector<Finding> findings() const;
  void log_findings() const;

  const WebConfig& config() const { return config_; }
  /// Null without TLS.
  const std::shared_ptr<const TlsCredentials>& tls() const { return tls_; }

 private:
  void adopt(WebConfig config);

  std::string path_;
  WebConfig config_;
  std::shared_ptr<const TlsCredentials> tls_;
  Clock::time_point read_at_ = Clock::now();
  std::string last_error_;
};

}  // namespace cgmeter
