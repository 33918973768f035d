#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

/// The HTTP client. It is used for Docker's socket, for a cgmeter daemon and for Prometheus.
namespace cgmeter {

/// How to connect to a server, and how to authenticate to it.
struct HttpOptions {
  std::chrono::milliseconds timeout{5000};  ///< for the whole exchange
  size_t max_mebibytes = 16;                ///< of the body, after decompression
  std::string unix_socket;                  ///< if set, replaces the URL's host
  bool uses_proxy = false;                  ///< whether to honor https_proxy and the like
  std::string user_agent = "cgmeter";
  std::vector<std::string> headers;  ///< each like "Name: value"
  std::string user;                  ///< for basic authentication
  std::string password;
  bool checks_certificate = true;
  std::string ca_file;  ///< empty to trust the system's certificate authorities
  std::string certificate_file;
  std::string key_file;
};

struct HttpReply {
  unsigned status = 0;
  std::string body;
  std::string location;  ///< where a redirect leads
};

/// Sends a GET, or a POST if `form` is not empty. Redirects are not followed, because a redirect
/// could take the credentials to another server. A response with any HTTP status is returned as a
/// reply, not as an error. The error's code is ETIMEDOUT if the whole response doesn't arrive in
/// time, EPROTO if the peer doesn't speak HTTP, EFBIG if the body is too long, EPIPE if the
/// response is truncated, EKEYREJECTED if the server's certificate fails verification, the errno of
/// a failed attempt to connect, or else EIO. Thread-safe.
Result<HttpReply> http_request(const std::string& url, const HttpOptions& options,
                               const std::string& form = {});

/// Throws BadInput unless `url` is an http or https URL without credentials. The message never
/// quotes credentials.
void check_http_url(const std::string& url);

using UrlParameters = std::vector<std::pair<std::string, std::string>>;

/// "a=1&b=2", for a URL's query or a form.
std::string encode_parameters(const UrlParameters& parameters);

}  // namespace cgmeter
