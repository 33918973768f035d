#include "daemon/http/server/server.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr unsigned kIdleSeconds = 90;  // longer than the usual scrape intervals, for keep-alive
/// A connection must be idle for this long before it is evicted to make room for a new client.
constexpr std::chrono::milliseconds kMinIdleTime{100};
constexpr uint64_t kMaxBodyBytes = 1024;
/// libmicrohttpd can't respond while a request's body is still arriving. So a chunked body that
/// exceeds kMaxBodyBytes is read to its end, and the request is refused then. If the body also
/// exceeds this many bytes, the connection is closed instead.
constexpr uint64_t kMaxChunkedBytes = 16 * kMaxBodyBytes;
constexpr size_t kMaxTargetBytes = 8192;
constexpr int kMaxParameters = 100;
// libmicrohttpd's buffer for each connection. It holds the request's headers, and is then reused
// for sending.
constexpr size_t kRequestBytes = size_t{48} << 10;

/// Only the API takes a body. A chunked body's size is known only once that body has arrived.
bool has_unacceptable_body(const Request& request, const Connection& connection) {
  if (request.headers.contains("transfer-encoding")) {
    return !connection.is_for_api || to_lower(request.header("transfer-encoding")) != "chunked" ||
           connection.body.size() > kMaxBodyBytes;
  }
  const std::string_view length = request.header("content-length");
  return !length.empty() &&
         parse_unsigned(length).value_or(UINT64_MAX) > (connection.is_for_api ? kMaxBodyBytes : 0);
}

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
          [this] { return connections_.size() + unregistered_ < max_connections_; },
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

  void* (*const on_target)(void*, const char*, MHD_Connection*) =
      [](void* self, const char* target, MHD_Connection* connection) -> void* {
    server_at(self).check_target(connection, target);
    return nullptr;  // the first value of the access handler's `state`
  };
  // The Acceptor enforces the connection limit, so that excess clients wait in the listen queue.
  // libmicrohttpd would reset their connections, so its own limit is set out of reach.
  const auto never_reached = static_cast<unsigned>(2 * max_connections_);

  unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
  std::vector<MHD_OptionItem> tls_options;
  if (security_.tls()) {
    flags |= MHD_USE_TLS;
    tls_options = {TlsSession::daemon_option()};
  }
  tls_options.push_back({MHD_OPTION_END, 0, nullptr});
  daemon_.reset(::MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, this,       //
                                   MHD_OPTION_CONNECTION_LIMIT, never_reached,         //
                                   MHD_OPTION_URI_LOG_CALLBACK, on_target, this,       //
                                   MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,        //
                                   MHD_OPTION_CONNECTION_MEMORY_LIMIT, kRequestBytes,  //
                                   MHD_OPTION_NOTIFY_COMPLETED, on_completed, this,    //
                                   MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,  //
                                   MHD_OPTION_ARRAY, tls_options.data(), MHD_OPTION_END));
  if (!daemon_) throw Failure(system_error(errno, "can't start the HTTP server"));
}

void HttpServer::add(Result<Acceptor::Client> client) {
  const size_t registered = connections_.size();
  if (client && ::MHD_add_connection(daemon_.get(), client->socket.release(),
                                     reinterpret_cast<const sockaddr*>(&client->address),
                                     client->address_size) != MHD_YES) {
    client = system_error(errno, "can't set up a connection");
  }
  if (!client) report_(Fault::http_accept, client.error());
  // libmicrohttpd 1.0 only queues the connection, and registers it in the next MHD_run().
  if (client && connections_.size() == registered) ++unregistered_;
  run_soon();
}

void HttpServer::run() {
  run_timer_.cancel();
  ::MHD_run(daemon_.get());
  unregistered_ = 0;
  const bool is_crowded = evict_idle_connections();
  if (slots_.admit() || is_crowded)
    run_timer_.arm(std::chrono::milliseconds(10));  // to look for stalls again
  MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
  if (::MHD_get_timeout(daemon_.get(), &timeout_ms) == MHD_YES) {
    run_timer_.arm(std::chrono::milliseconds(timeout_ms));
  }
}

void HttpServer::opened(MHD_Connection* connection) {
  Connection& state = connections_[connection];
  if (!security_.tls()) {
    // A client that sent nothing while in the listen queue has been idle for that time too. A TLS
    // client is silent because it waits for the server's handshake, so its silence doesn't count.
    state.last_request -= Delivery::on(socket_of(connection)).silence;
    return;
  }
  security_.refresh();
  state.tls = std::make_unique<TlsSession>(connection, security_.tls(), report_);
  if (!state.tls->start()) abort_connection(connection);
}

MHD_Result HttpServer::handle(MHD_Connection* connection, const char* path, const char* method,
                              const char* upload, size_t& upload_bytes, void** state) {
  Connection& own = connections_[connection];
  if (own.aborted) return MHD_NO;
  if (!own.exchange && upload_bytes > 0) {
    if (own.body.size() + upload_bytes > kMaxChunkedBytes) return MHD_NO;
    own.body.append(upload, std::exchange(upload_bytes, size_t{0}));
    return MHD_YES;
  }
  if (!own.exchange) {
    Request request = read_request(connection, method, path);
    own.is_for_api = handler_.is_for_api(request.path);
    const bool refuses_body = has_unacceptable_body(request, own);
    // libmicrohttpd calls this at least twice per request. Responding in the first call closes the
    // connection with the body unread, which is what a refused body should get. Other requests are
    // answered in the last call, so that their connection stays open.
    if (!refuses_body && std::exchange(*state, this) == nullptr) return MHD_YES;
    *state = this;
    request.body = std::exchange(own.body, {});
    security_.refresh();
    if (own.tls) request.certificate_accepted = own.tls->accepts_client();
    own.last_request = Clock::now();
    own.exchange = std::make_shared<PendingExchange>(*this, connection, std::move(request));
    if (auto refused = refusal_of(own, refuses_body)) {
      own.exchange->respond(std::move(*refused));
    } else {
      handler_.handle(own.exchange);
    }
  }
  // At the connection limit, close each connection after its response. Otherwise clients that are
  // never idle could hold every connection.
  const bool closes_after = connections_.size() >= max_connections_;
  return own.exchange->send_or_suspend(security_.config().headers, closes_after);
}

// libmicrohttpd calls this before it parses the query parameters. If they overflow its buffer,
// versions before 1.0 never answer. So an overlong request target is truncated in place, in
// libmicrohttpd's buffer, after its first parameter. refusal_of() then answers 414.
void HttpServer::check_target(MHD_Connection* connection, const char* target) {
  const std::string_view text = target != nullptr ? target : "";
  const bool is_long =
      text.size() > kMaxTargetBytes || std::ranges::count(text, '&') >= kMaxParameters;
  connections_[connection].has_long_target = is_long;
  if (const size_t at = text.find('&', text.find('?')); is_long && at != std::string_view::npos)
    const_cast<char*>(target)[at] = '\0';
}

std::optional<Response> HttpServer::refusal_of(const Connection& own, bool refuses_body) const {
  const std::string& method = own.exchange->request().method;
  if (method != "GET" && method != "HEAD" && !(own.is_for_api && method == "POST")) {
    const std::string allowed = own.is_for_api ? "GET, HEAD, POST" : "GET, HEAD";
    return Response{405, "only " + allowed + "\n", {{"Allow", allowed}}};
  }
  if (refuses_body) {
    return Response{413, own.is_for_api ? "a body can have at most 1024 bytes, plain or chunked\n"
                                        : "a request can't have a body\n"};
  }
  if (own.has_long_target) {
    return Response{414, fmt::format("a URL can have at most {} bytes and {} parameters\n",
                                     kMaxTargetBytes, kMaxParameters)};
  }
  const auto serves_api = [](const auto& entry) {
    return entry.second.is_for_api && entry.second.exchange;
  };
  if (own.is_for_api &&
      std::cmp_greater(std::ranges::count_if(connections_, serves_api), max_connections_ / 2))
    return Response{503, "too many requests to the API at once\n", {{"Retry-After", "1"}}};
  return std::nullopt;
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

bool HttpServer::evict_idle_connections() {
  const size_t wanted = max_connections_ - std::max<size_t>(2, max_connections_ / 16);
  if (connections_.size() <= wanted) return false;
  const Clock::time_point idle_if_before = Clock::now() - kMinIdleTime;
  size_t alive = 0;
  std::vector<std::pair<Clock::time_point, MHD_Connection*>> idle;
  for (const auto& [handle, connection] : connections_) {
    if (connection.aborted) continue;
    ++alive;
    const auto active =
        connection.exchange ? connection.exchange->last_progress() : connection.last_request;
    if (active && *active < idle_if_before) idle.emplace_back(*active, handle);
  }
  std::ranges::sort(idle);
  for (const auto& [active, handle] : idle) {
    if (alive <= wanted) break;
    const auto& exchange = connections_[handle].exchange;
    const bool waits_for_server =
        exchange ? exchange->stalled_for() < kMinIdleTime : has_unread_data(socket_of(handle));
    if (waits_for_server) continue;
    evict(handle);
    --alive;
  }
  return alive > wanted;
}

void HttpServer::queue_for_slot(Lane lane, std::shared_ptr<PendingExchange> exchange,
                                std::function<void()> proceed) {
  slots_.queue(lane, std::move(exchange), std::move(proceed));
  run_soon();
}

}  // namespace cgmeter
