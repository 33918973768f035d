#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "daemon/http/content_coding.h"

namespace cgmeter {

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< names in lower case; repeats joined by commas
  bool certificate_accepted = true;            ///< false if TLS demands one that the client lacks

  std::string_view header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::map<std::string, std::string> headers{{"Content-Type", "text/plain; charset=utf-8"}};
  BodySource stream;  ///< if set, in place of `body`
};

/// A response that is compressed as the request allows.
Response streamed(const Request& request, std::string content_type, BodySource body);
/// For a fault that has been logged.
Response failure_response();

/// One request, until it has been answered. For the HTTP thread only. The client may have gone at
/// any time, and the calls then do nothing.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;

  /// At once or later, but once only.
  virtual void respond(Response response) = 0;

  /// Comes before a large response: calls `proceed` when there is room for another. Room is made
  /// by cutting off clients that have stopped reading, so that memory stays bounded.
  virtual void when_room(std::function<void()> proceed) = 0;
};

using ExchangePtr = std::shared_ptr<Exchange>;
using Route = std::function<void(const ExchangePtr&)>;

}  // namespace cgmeter
