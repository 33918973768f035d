#pragma once

#include <atomic>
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
/// Stalled clients can't lock others out, whatever their address. Near the connection limit, the
/// longest-idle connection is evicted. When all slots for large responses are in use, the client
/// that has stalled its response the longest is evicted.
class HttpServer {
 public:
  struct Handler {
    std::function<void(const ExchangePtr&)> handle;
    /// Whether a request for that path may have a short body, and be a POST.
    std::function<bool(std::string_view)> takes_body;
  };
  /// As Faults::report(), but called on the HTTP thread.
  using Reporter = std::function<void(Fault reason, const Error&)>;

  static constexpr size_t kMaxLargeResponses = 32;

  HttpServer(EventLoop& loop, Listener listener, WebSecurity& security, size_t max_connections,
             Handler handler, Reporter report);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// Has only as many slots as fit `budget` with a reading of that size in each, but at least two.
  /// Any thread may call it.
  void fit_slots(uint64_t budget, uint64_t reading_bytes);

  // For PendingExchange.
  void run_soon() { run_timer_.arm({}); }
  void queue_for_slot(std::shared_ptr<PendingExchange> exchange, std::function<void()> proceed);

 private:
  struct Waiter {
    std::shared_ptr<PendingExchange> exchange;
    std::function<void()> proceed;
  };

  void start();
  void add(Result<Acceptor::Client> client);
  void run();
  void opened(MHD_Connection* connection);
  MHD_Result handle(MHD_Connection* connection, const char* path, const char* method,
                    const char* upload, size_t& upload_bytes, void** state);
  void completed(MHD_Connection* connection);
  void abort_connection(MHD_Connection* connection);
  void evict(MHD_Connection* connection);
  void make_room_for_connection();
  void admit_waiters();
  bool evict_stalled_response();

  WebSecurity& security_;
  size_t max_connections_;
  Handler handler_;
  Reporter report_;
  std::unordered_map<MHD_Connection*, Connection> connections_;
  std::vector<std::shared_ptr<PendingExchange>> large_responses_;
  std::atomic<size_t> slots_ = kMaxLargeResponses;
  std::deque<Waiter> waiters_;
  bool newest_goes_next_ = false;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, ::MHD_stop_daemon};
  std::optional<FdWatch> watch_;
  Timer run_timer_;
  Acceptor acceptor_;
};

}  // namespace cgmeter
