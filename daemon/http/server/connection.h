#pragma once

#include <microhttpd.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "daemon/http/exchange.h"
#include "daemon/http/security/tls_session.h"
#include "daemon/http/server/delivery.h"

namespace cgmeter {

class HttpServer;

/// An Exchange on a libmicrohttpd connection, which is suspended until the response is ready.
class PendingExchange final : public Exchange,
                              public std::enable_shared_from_this<PendingExchange> {
 public:
  PendingExchange(HttpServer& server, MHD_Connection* connection, Request request)
      : server_(server), connection_(connection), request_(std::move(request)) {}

  const Request& request() const override { return request_; }
  bool is_abandoned() const override;
  void respond(Response response) override;
  void when_slot_free(Lane lane, std::function<void()> proceed) override;

  /// Called by the access handler: queues the response, or suspends until there is one.
  MHD_Result send_or_suspend(const std::map<std::string, std::string>& extra_headers,
                             bool closes_after);
  /// Marks the request as completed or aborted, and frees the response.
  void end();
  bool is_over() const { return connection_ == nullptr; }
  MHD_Connection* connection() const { return connection_; }
  /// When data of the response was last sent; nothing until sending has begun.
  std::optional<Clock::time_point> last_progress() const { return last_progress_; }
  /// See stall_time().
  Clock::duration stalled_for() const;

 private:
  static ssize_t read_body(void* self, uint64_t position, char* buffer, size_t capacity);

  HttpServer& server_;
  MHD_Connection* connection_;
  Request request_;
  std::optional<Response> response_;
  std::string_view unsent_;  // the rest of the stream's latest piece
  bool suspended_ = false;
  std::optional<Clock::time_point> last_progress_;
  Delivery at_start_;  // when the response was queued
};

/// The state of one open connection.
struct Connection {
  std::unique_ptr<TlsSession> tls;  ///< null without TLS
  std::shared_ptr<PendingExchange> exchange;
  Clock::time_point last_request = Clock::now();  ///< or when it was opened
  bool aborted = false;
  bool is_for_api = false;       ///< whether the latest request is for the REST API
  bool has_long_target = false;  ///< of the latest request: see HttpServer::check_target()
  std::string body;              ///< of the request that is arriving
};

int socket_of(MHD_Connection* connection);
Request read_request(MHD_Connection* connection, const char* method, const char* path);

}  // namespace cgmeter
