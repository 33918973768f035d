#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cgmeter {

struct TlsConfig {
  enum class ClientAuth { none, request, require_any, verify_if_given, require_and_verify };

  std::string certificate;  ///< PEM, as are the key and the client CA
  std::string key;
  std::string client_ca;
  ClientAuth client_auth = ClientAuth::none;
  std::vector<std::string> allowed_names;  ///< a client must have one of these, if there are any
  size_t min_version = 2;                  ///< TLS 1.x
  size_t max_version = 3;

  bool operator==(const TlsConfig&) const = default;
  bool demands_certificate() const {
    return client_auth == ClientAuth::require_any ||
           client_auth == ClientAuth::require_and_verify || !allowed_names.empty();
  }
  bool verifies_certificate() const {
    return client_auth == ClientAuth::verify_if_given ||
           client_auth == ClientAuth::require_and_verify;
  }
};

/// A --web.config.file, with the contents of the files that it names.
struct WebConfig {
  std::optional<TlsConfig> tls;
  std::map<std::string, std::string> users;  ///< bcrypt hashes by name
  std::map<std::string, std::string> headers;

  bool operator==(const WebConfig&) const = default;
};

/// Reads the format of the Prometheus exporter-toolkit. Throws BadInput, also for a key that
/// cgmeter does not implement.
WebConfig load_web_config(const std::string& path);

/// The same from the file's text. The paths in it are relative to `directory`.
WebConfig parse_web_config(std::string text, const std::string& directory);

}  // namespace cgmeter
