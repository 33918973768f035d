#include "daemon/http/server.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr unsigned kIdleSeconds = 90;  // longer than the usual scrape intervals, for keep-alive
constexpr uint64_t kMaxBodyBytes = 1024;
constexpr size_t kRequestBytes = size_t{48} << 10;  // for the headers, and then for sending

HttpServer& server_at(void* self) {
  return *static_cast<HttpServer*>(self);
}

}  // namespace

HttpServer::HttpServer(EventLoop& loop, Listener listener, WebSecurity& security,
                       size_t max_connections, Handler handler, Reporter report)
    : security_(security),
      max_connections_(max_connections),
      handler_(std::move(handler)),
      report_(std::move(report)),
      run_timer_(loop, [this] { run(); }),
      acceptor_(
          loop, std::move(listener.socket),
          [this] { return connections_.size() < max_connections_; },
          [this](Result<Acceptor::Client> client) { add(std::move(client)); }) {
  start();
  watch_.emplace(loop, ::MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                 [this] { run(); });
  run_soon();
}

HttpServer::~HttpServer() {
  // libmicrohttpd refuses to stop while a connection is suspended.
  for (auto& [handle, connection] : connections_) {
    if (connection.exchange) connection.exchange->respond({503, "shutting down\n"});
  }
  daemon_.reset();
}

void HttpServer::start() {
  const MHD_AccessHandlerCallback on_request =
      [](void* self, MHD_Connection* connection, const char* path, const char* method, const char*,
         const char* upload, size_t* upload_bytes, void** state) {
        return server_at(self).handle(connection, path, method, upload, *upload_bytes, state);
      };
  const MHD_RequestCompletedCallback on_completed = [](void* self, MHD_Connection* connection,
                                                       void**, MHD_RequestTerminationCode) {
    server_at(self).completed(connection);
  };
  const MHD_NotifyConnectionCallback on_connection =
      [](void* self, MHD_Connection* connection, void**, MHD_ConnectionNotificationCode what) {
        if (what == MHD_CONNECTION_NOTIFY_STARTED) return server_at(self).opened(connection);
        server_at(self).completed(connection);
        if (const auto& tls = server_at(self).connections_[connection].tls) tls->closed();
        server_at(self).connections_.erase(connection);
      };

  unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
  std::vector<MHD_OptionItem> tls_options;
  if (security_.tls()) {
    flags |= MHD_USE_TLS;
    tls_options = {TlsSession::daemon_option()};
  }
  tls_options.push_back({MHD_OPTION_END, 0, nullptr});
  daemon_.reset(::MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, this,  //
                                   MHD_OPTION_CONNECTION_LIMIT,
                                   static_cast<unsigned>(max_connections_),            //
                                   MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,        //
                                   MHD_OPTION_CONNECTION_MEMORY_LIMIT, kRequestBytes,  //
                                   MHD_OPTION_NOTIFY_COMPLETED, on_completed, this,    //
                                   MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,  //
                                   MHD_OPTION_ARRAY, tls_options.data(), MHD_OPTION_END));
  if (!daemon_) throw Failure(system_error(errno, "can't start the HTTP server"));
}

void HttpServer::add(Result<Acceptor::Client> client) {
  if (client && ::MHD_add_connection(daemon_.get(), client->socket.release(),
                                     reinterpret_cast<const sockaddr*>(&client->address),
                                     client->address_size) != MHD_YES) {
    client = system_error(errno, "can't set up a connection");
  }
  if (!client) report_(Fault::http_accept, client.error());
  run_soon();
}

void HttpServer::run() {
  run_timer_.cancel();
  ::MHD_run(daemon_.get());
  admit_waiters();
  MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
  if (::MHD_get_timeout(daemon_.get(), &timeout_ms) == MHD_YES) {
    run_timer_.arm(std::chrono::milliseconds(timeout_ms));
  }
}

void HttpServer::opened(MHD_Connection* connection) {
  make_room_for_connection();
  Connection& state = connections_[connection];
  if (!security_.tls()) return;
  security_.refresh();
  state.tls = std::make_unique<TlsSession>(connection, security_.tls(), report_);
  if (!state.tls->start()) abort_connection(connection);
}

MHD_Result HttpServer::handle(MHD_Connection* connection, const char* path, const char* method,
                              const char* upload, size_t& upload_bytes, void** state) {
  Connection& own = connections_[connection];
  if (own.aborted) return MHD_NO;
  if (!own.exchange && upload_bytes > 0) {
    own.body.append(upload, std::exchange(upload_bytes, size_t{0}));
    return MHD_YES;
  }
  if (!own.exchange) {
    Request request = read_request(connection, method, path);
    const bool takes_body = handler_.takes_body(request.path);
    const std::string_view length = request.header("content-length");
    const bool refuses_body = request.headers.contains("transfer-encoding") ||
                              (!length.empty() && parse_unsigned(length).value_or(UINT64_MAX) >
                                                      (takes_body ? kMaxBodyBytes : 0));
    // libmicrohttpd calls this at least twice per request. Responding in the first call closes the
    // connection with the body unread, which is what a refused body should get. Other requests are
    // answered in the last call, so that their connection stays open.
    if (!refuses_body && std::exchange(*state, this) == nullptr) return MHD_YES;
    *state = this;
    request.body = std::exchange(own.body, {});
    security_.refresh();
    if (own.tls) request.certificate_accepted = own.tls->accepts_client();
    const bool readable = request.method == "GET" || request.method == "HEAD" ||
                          (takes_body && request.method == "POST");
    own.last_request = Clock::now();
    own.exchange = std::make_shared<PendingExchange>(*this, connection, std::move(request));
    if (!readable) {
      const std::string allowed = takes_body ? "GET, HEAD, POST" : "GET, HEAD";
      own.exchange->respond({405, "only " + allowed + "\n", {{"Allow", allowed}}});
    } else if (refuses_body) {
      own.exchange->respond({413, takes_body ? "a body needs a Content-Length of at most 1024\n"
                                             : "a request can't have a body\n"});
    } else {
      handler_.handle(own.exchange);
    }
  }
  return own.exchange->send_or_suspend(security_.config().headers);
}

void HttpServer::completed(MHD_Connection* connection) {
  const auto found = connections_.find(connection);
  if (found == connections_.end() || !found->second.exchange) return;
  std::exchange(found->second.exchange, nullptr)->end();
  found->second.last_request = Clock::now();
}

void HttpServer::abort_connection(MHD_Connection* connection) {
  Connection& state = connections_[connection];
  state.aborted = true;
  if (state.exchange) state.exchange->end();
  // A TCP reset frees the kernel's send queue. libmicrohttpd then sees that the socket is closed.
  const int socket = socket_of(connection);
  const linger reset{1, 0};
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  ::shutdown(socket, SHUT_RDWR);
}

void HttpServer::evict(MHD_Connection* connection) {
  abort_connection(connection);
  report_(Fault::http_cut_off,
          {0, "too many HTTP clients: cutting off those that are idle or slow"});
}

void HttpServer::make_room_for_connection() {
  const size_t wanted = max_connections_ - std::max<size_t>(2, max_connections_ / 16);
  if (connections_.size() < wanted) return;
  size_t alive = 0;
  std::optional<std::pair<Clock::time_point, MHD_Connection*>> longest_idle;
  for (const auto& [handle, connection] : connections_) {
    if (connection.aborted) continue;
    ++alive;
    const auto active =
        connection.exchange ? connection.exchange->last_progress() : connection.last_request;
    if (active && (!longest_idle || *active < longest_idle->first))
      longest_idle = {*active, handle};
  }
  if (alive >= wanted && longest_idle) evict(longest_idle->second);
}

void HttpServer::queue_for_slot(std::shared_ptr<PendingExchange> exchange,
                                std::function<void()> proceed) {
  waiters_.push_back({std::move(exchange), std::move(proceed)});
  run_soon();
}

void HttpServer::fit_slots(uint64_t budget, uint64_t reading_bytes) {
  constexpr uint64_t kEncoderBytes = uint64_t{3} << 19;  // zstd's, the largest
  slots_ = std::clamp<uint64_t>(budget / (reading_bytes + kEncoderBytes), 2, kMaxLargeResponses);
}

void HttpServer::admit_waiters() {
  std::erase_if(large_responses_, [](const auto& exchange) { return exchange->is_over(); });
  while (!waiters_.empty()) {
    while (large_responses_.size() >= slots_) {
      if (evict_stalled_response()) continue;
      run_timer_.arm(std::chrono::milliseconds(10));
      return;
    }
    // Alternate between newest and oldest: a new scrape needn't wait behind a long queue, and no
    // waiter starves.
    newest_goes_next_ = !newest_goes_next_;
    const auto next = newest_goes_next_ ? std::prev(waiters_.end()) : waiters_.begin();
    const Waiter waiter = std::move(*next);
    waiters_.erase(next);
    if (waiter.exchange->is_over()) continue;
    large_responses_.push_back(waiter.exchange);
    waiter.proceed();
  }
}

bool HttpServer::evict_stalled_response() {
  // A long queue shortens the stall that is tolerated.
  Clock::duration longest =
      std::chrono::milliseconds(waiters_.size() > 2 * std::max<size_t>(slots_, 4) ? 100 : 500);
  std::shared_ptr<PendingExchange> slowest;
  for (const auto& exchange : large_responses_) {
    if (const Clock::duration stalled_for = exchange->stalled_for(); stalled_for > longest) {
      longest = stalled_for;
      slowest = exchange;
    }
  }
  if (!slowest) return false;
  evict(slowest->connection());
  std::erase(large_responses_, slowest);
  return true;
}

}  // namespace cgmeter
