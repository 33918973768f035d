#pragma once

#include <array>
#include <string_view>

/// The TLS algorithms that the Prometheus exporter-toolkit gets from Go's crypto/tls, in Go's order
/// of preference.
namespace cgmeter {

struct TlsAlgorithm {
  std::string_view name;     ///< as written in --web.config.file
  std::string_view keyword;  ///< in a priority string of GnuTLS
};

inline constexpr std::array<TlsAlgorithm, 4> kTlsCurves{{{"X25519", "GROUP-X25519"},
                                                         {"CurveP256", "GROUP-SECP256R1"},
                                                         {"CurveP384", "GROUP-SECP384R1"},
                                                         {"CurveP521", "GROUP-SECP521R1"}}};

/// The cipher suites of TLS 1.3. --web.config.file may name them, but can't turn any off.
inline constexpr std::array<TlsAlgorithm, 3> kTls13Suites{
    {{"TLS_AES_128_GCM_SHA256", "AES-128-GCM"},
     {"TLS_AES_256_GCM_SHA384", "AES-256-GCM"},
     {"TLS_CHACHA20_POLY1305_SHA256", "CHACHA20-POLY1305"}}};

/// Up to TLS 1.2, a suite's name is kRsaSuitePrefix or kEcdsaSuitePrefix, depending on the server's
/// key, followed by one of these names.
inline constexpr std::array<TlsAlgorithm, 5> kTls12Ciphers{
    {{"AES_128_GCM_SHA256", "AES-128-GCM"},
     {"AES_256_GCM_SHA384", "AES-256-GCM"},
     {"CHACHA20_POLY1305_SHA256", "CHACHA20-POLY1305"},
     {"AES_128_CBC_SHA", "AES-128-CBC"},
     {"AES_256_CBC_SHA", "AES-256-CBC"}}};
inline constexpr std::string_view kRsaSuitePrefix = "TLS_ECDHE_RSA_WITH_";
inline constexpr std::string_view kEcdsaSuitePrefix = "TLS_ECDHE_ECDSA_WITH_";

}  // namespace cgmeter
