#pragma once

#include <chrono>
#include <cstdint>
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
  /// client_allowed_sans. If set, a client's certificate must have one of these subject alternative
  /// names. As in the exporter-toolkit, an empty list admits nobody.
  std::optional<std::vector<std::string>> allowed_names;
  size_t min_version = 2;  ///< the x of TLS 1.x
  size_t max_version = 3;
  std::vector<std::string> cipher_suites;  ///< spelled as in tls_algorithms.h; empty allows all
  std::vector<std::string> curves;         ///< likewise

  bool operator==(const TlsConfig&) const = default;
  bool demands_certificate() const {
    return client_auth == ClientAuth::require_any ||
           client_auth == ClientAuth::require_and_verify || allowed_names.has_value();
  }
  bool verifies_certificate() const {
    return client_auth == ClientAuth::verify_if_given ||
           client_auth == ClientAuth::require_and_verify;
  }
};

/// A token bucket that holds `burst` requests, and gains one request in each `interval`.
struct RateLimit {
  std::chrono::nanoseconds interval{};  ///< above 0
  uint64_t burst = 0;

  bool operator==(const RateLimit&) const = default;
};

/// A --web.config.file, with the contents of the files that it names.
struct WebConfig {
  std::optional<TlsConfig> tls;
  std::map<std::string, std::string> users;    ///< bcrypt hashes by name
  std::map<std::string, std::string> headers;  ///< response headers; blank values are left out
  std::optional<RateLimit> rate_limit;
  bool asks_for_http2 = false;

  bool operator==(const WebConfig&) const = default;
};

/// Reads the format of the Prometheus exporter-toolkit. Throws BadInput.
WebConfig load_web_config(const std::string& path);

/// Like load_web_config(), but from the file's text. Relative paths start at `directory`.
WebConfig parse_web_config(std::string text, const std::string& directory);

}  // namespace cgmeter
