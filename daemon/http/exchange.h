#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/ip_address.h"
#include "daemon/http/content_coding.h"

namespace cgmeter {

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> headers;     ///< names in lower case; repeats joined by commas
  bool certificate_accepted = true;               ///< false if client_auth_type is not satisfied
  std::multimap<std::string, std::string> query;  ///< the URL's parameters, decoded
  std::string body;
  IpAddress peer;

  std::string_view header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
  /// The value of the first query parameter with that name, or empty.
  std::string_view parameter(const std::string& name) const {
    const auto [first, end] = query.equal_range(name);
    return first == end ? std::string_view() : first->second;
  }
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::map<std::string, std::string> headers{{"Content-Type", "text/plain; charset=utf-8"}};
  BodySource stream;  ///< if set, replaces `body`
};

/// A response that is compressed as the request allows.
Response streamed(const Request& request, std::string content_type, BodySource body);
/// An error response. `message` may quote text from the request.
Response refusal(unsigned status, std::string_view message);
/// Status 500, for an error that has already been logged.
Response failure_response();

/// See ResponseSlots.
enum class Lane { main, api };

/// One request and its response. Use it on the HTTP thread only. The client may disconnect at any
/// time, and the calls then do nothing.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;

  /// Whether the client has closed the connection before receiving the response.
  virtual bool is_abandoned() const = 0;

  /// Call it once, now or later.
  virtual void respond(Response response) = 0;

  /// Call it before building a large response: `proceed` runs once a slot is free. The slots bound
  /// memory use, and are freed by evicting clients that have stopped reading.
  virtual void when_slot_free(Lane lane, std::function<void()> proceed) = 0;
};

using ExchangePtr = std::shared_ptr<Exchange>;
using Route = std::function<void(const ExchangePtr&)>;

}  // namespace cgmeter
