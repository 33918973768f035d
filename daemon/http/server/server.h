#pragma once

#include <functional>
#include <unordered_map>

#include "base/faults.h"
#include "daemon/http/security/security.h"
#include "daemon/http/server/acceptor.h"
#include "daemon/http/server/connection.h"
#include "daemon/http/server/listener.h"
#include "daemon/http/server/response_slots.h"

namespace cgmeter {

/// libmicrohttpd on an event loop, with no thread of its own.
///
/// Stalled clients can't lock others out, whatever their address. Near the connection limit, the
/// longest-idle connection is evicted, and the REST API's requests, which may have to wait, can
/// hold only half of the connections.
class HttpServer {
 public:
  struct Handler {
    std::function<void(const ExchangePtr&)> handle;
    /// Whether a path belongs to the REST API. Only API requests may be POSTs or have a short body.
    std::function<bool(std::string_view)> is_for_api;
  };
  /// As Faults::report(), but called on the HTTP thread.
  using Reporter = std::function<void(Fault reason, const Error&)>;

  /// The memory to budget for each connection: libmicrohttpd's buffer, our copy of the request, a
  /// TLS session and the socket's queues.
  static constexpr size_t kConnectionBytes = size_t{256} << 10;

  HttpServer(EventLoop& loop, Listener listener, WebSecurity& security, size_t max_connections,
             Handler handler, Reporter report);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// See ResponseSlots::fit().
  void fit_slots(uint64_t budget, uint64_t reading_bytes) { slots_.fit(budget, reading_bytes); }

  // For PendingExchange.
  void run_soon() { run_timer_.arm({}); }
  void queue_for_slot(Lane lane, std::shared_ptr<PendingExchange> exchange,
                      std::function<void()> proceed);

 private:
  void start();
  void add(Result<Acceptor::Client> client);
  void run();
  void opened(MHD_Connection* connection);
  MHD_Result handle(MHD_Connection* connection, const char* path, const char* method,
                    const char* upload, size_t& upload_bytes, void** state);
  void check_target(MHD_Connection* connection, const char* target);
  std::optional<Response> refusal_of(const Connection& own, bool refuses_body) const;
  void completed(MHD_Connection* connection);
  void abort_connection(MHD_Connection* connection);
  void evict(MHD_Connection* connection);
  /// Near the connection limit, evicts idle connections to make room for new clients. Returns
  /// whether too many connections remain.
  bool evict_idle_connections();

  WebSecurity& security_;
  size_t max_connections_;
  Handler handler_;
  Reporter report_;
  std::unordered_map<MHD_Connection*, Connection> connections_;
  size_t unregistered_ = 0;  // connections that libmicrohttpd has queued until the next MHD_run()
  ResponseSlots slots_{[this](MHD_Connection* connection) { evict(connection); }};
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, ::MHD_stop_daemon};
  std::optional<FdWatch> watch_;
  Timer run_timer_;
  Acceptor acceptor_;
};

}  // namespace cgmeter
