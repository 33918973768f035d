#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "base/faults.h"
#include "daemon/http/acceptor.h"
#include "daemon/http/connection.h"
#include "daemon/http/listener.h"
#include "daemon/http/security.h"

namespace cgmeter {

/// libmicrohttpd on an event loop, with no thread of its own.
///
/// Clients that stall can't keep others out, whatever their address. When connections run short,
/// the one that has been quiet the longest is cut off; when room for large responses does, the one
/// that has held its response up the longest.
class HttpServer {
 public:
  using Handler = std::function<void(const ExchangePtr&)>;
  /// As Faults::report(), but called on the HTTP thread.
  using Reporter = std::function<void(Fault reason, const Error&)>;

  static constexpr size_t kMostLargeResponses = 32;

  HttpServer(EventLoop& loop, Listener listener, WebSecurity& security, size_t max_connections,
             Handler handler, Reporter report);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // For PendingExchange.
  void run_soon() { run_timer_.arm({}); }
  void queue_for_room(std::shared_ptr<PendingExchange> exchange, std::function<void()> proceed);

 private:
  struct Waiter {
    std::shared_ptr<PendingExchange> exchange;
    std::function<void()> proceed;
  };

  void start();
  void add(Result<Acceptor::Client> client);
  void run();
  void opened(MHD_Connection* connection);
  MHD_Result handle(MHD_Connection* connection, const char* path, const char* method, void** state);
  void completed(MHD_Connection* connection);
  void cut_off(MHD_Connection* connection);
  void cut_off_for_room(MHD_Connection* connection);
  void make_room_for_connection();
  void admit_waiters();
  bool cut_off_stalled_response();

  WebSecurity& security_;
  size_t max_connections_;
  Handler handler_;
  Reporter report_;
  std::unordered_map<MHD_Connection*, Connection> connections_;
  std::vector<std::shared_ptr<PendingExchange>> large_responses_;
  std::deque<Waiter> waiters_;
  bool newest_goes_next_ = false;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, ::MHD_stop_daemon};
  std::optional<FdWatch> watch_;
  Timer run_timer_;
  Acceptor acceptor_;
};

}  // namespace cgmeter
