#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/http_client.h"
#include "config/command_line.h"

namespace cgmeter {

/// A cgmeter daemon or a Prometheus that a command queries, configured by the command's flags.
class RemoteServer {
 public:
  /// Adds the flag `name`, which gives the server's URL. This object must outlive the parsing.
  void add_url_flag(CommandLine& command_line, const std::string& name, const std::string& help);
  /// Adds the flags for TLS, credentials and headers, under a heading of their own.
  void add_connection_flags(CommandLine& command_line);
  /// Call after the parsing. Throws BadInput if the flags don't go together.
  void check() const;

  /// The flag that gave the URL, or empty if none did.
  const std::string& url_flag() const { return url_flag_; }
  const std::string& url() const { return url_; }

  enum class Method { get, post };
  /// Requests `path`, which is appended to the URL, and returns the response's JSON object.
  /// `extra_timeout` is added to the timeout. Throws BadInput if a daemon rejects the parameters,
  /// and Failure for any other error. Thread-safe.
  nlohmann::ordered_json ask(Method method, const std::string& path,
                             const UrlParameters& parameters,
                             std::chrono::milliseconds extra_timeout = {}) const;

 private:
  void add_header(const std::string& header, bool is_from_file);
  [[noreturn]] void fail(const std::string& message, std::string remedy = {}) const;
  [[noreturn]] void reject(const std::string& path, const HttpReply& reply) const;

  std::string url_flag_;
  std::string url_;  // without a final slash
  HttpOptions http_{.timeout = std::chrono::seconds(30), .max_mebibytes = 256};
  bool has_connection_flags_ = false;
};

}  // namespace cgmeter
