#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

/// The HTTP client, for Docker's socket, a daemon and Prometheus alike.
namespace cgmeter {

/// How to reach a server, and how to prove who is asking.
struct HttpOptions {
  std::chrono::milliseconds timeout{5000};  ///< for the whole exchange
  size_t max_mebibytes = 16;                ///< of the body, after decompression
  std::string unix_socket;                  ///< if set, replaces the URL's host
  bool uses_proxy = false;                  ///< the one that https_proxy and its like name
  std::string user_agent = "cgmeter";
  std::vector<std::string> headers;  ///< each like "Name: value"
  std::string user;                  ///< for basic authentication
  std::string password;
  bool checks_certificate = true;
  std::string ca_file;  ///< empty for the system's authorities
  std::string certificate_file;
  std::string key_file;
};

struct HttpReply {
  unsigned status = 0;
  std::string body;
  std::string location;  ///< where a redirect leads
};

/// Sends a GET, or a POST if `form` is not empty. Follows no redirect, which could take the
/// credentials to another server. Any status is a reply. The error is ETIMEDOUT without a whole
/// reply in time, EPROTO if the peer doesn't speak HTTP, and else the errno of the connection.
/// Thread-safe.
Result<HttpReply> ask_over_http(const std::string& url, const HttpOptions& options,
                                const std::string& form = {});

/// Throws BadInput unless `url` is an http or https URL without credentials. The message never
/// quotes credentials.
void check_http_url(const std::string& url);

using UrlParameters = std::vector<std::pair<std::string, std::string>>;

/// "a=1&b=2", for a URL's query or a form.
std::string encode_parameters(const UrlParameters& parameters);

}  // namespace cgmeter
