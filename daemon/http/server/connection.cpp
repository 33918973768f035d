#include "daemon/http/server/connection.h"

#include <netinet/in.h>
#include <poll.h>

#include "base/log.h"
#include "base/text.h"
#include "daemon/http/server/server.h"

namespace cgmeter {
namespace {

IpAddress peer_address_of(MHD_Connection* connection) {
  const sockaddr* address =
      ::MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  if (address->sa_family == AF_INET6)
    return IpAddress(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  return IpAddress(reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
}

}  // namespace

// Poll the socket here, because libmicrohttpd doesn't poll a suspended connection.
bool PendingExchange::is_abandoned() const {
  if (is_over()) return true;
  pollfd socket{socket_of(connection_), POLLRDHUP, 0};
  return ::poll(&socket, 1, 0) > 0;
}

void PendingExchange::respond(Response response) {
  if (is_over() || response_) return;
  response_ = std::move(response);
  if (!std::exchange(suspended_, false)) return;
  ::MHD_resume_connection(connection_);
  server_.run_soon();
}

void PendingExchange::when_slot_free(Lane lane, std::function<void()> proceed) {
  if (!is_over()) server_.queue_for_slot(lane, shared_from_this(), std::move(proceed));
}

MHD_Result PendingExchange::send_or_suspend(const std::map<std::string, std::string>& extra_headers,
                                            bool closes_after) {
  constexpr size_t kBlockBytes = size_t{32} << 10;
  if (!response_) {
    suspended_ = true;
    ::MHD_suspend_connection(connection_);
    return MHD_YES;
  }
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> message(
      response_->stream
          ? ::MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes, read_body, this,
                                                nullptr)
          : ::MHD_create_response_from_buffer(response_->body.size(), response_->body.data(),
                                              MHD_RESPMEM_MUST_COPY),
      ::MHD_destroy_response);
  if (!message) return MHD_NO;
  if (response_->stream && request_.method == "HEAD") {
    // Otherwise libmicrohttpd sends the final chunk, which the client misreads as the next
    // response.
    ::MHD_set_response_options(message.get(), MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
  }
  for (const auto& [name, value] : extra_headers) response_->headers[name] = value;
  if (closes_after) response_->headers["Connection"] = "close";
  for (const auto& [name, value] : response_->headers) {
    ::MHD_add_response_header(message.get(), name.c_str(), value.c_str());
  }
  last_progress_ = Clock::now();
  if (response_->stream) at_start_ = Delivery::on(socket_of(connection_));
  return ::MHD_queue_response(connection_, response_->status, message.get());
}

Clock::duration PendingExchange::stalled_for() const {
  if (is_over() || !last_progress_) return {};
  return stall_time(at_start_, Delivery::on(socket_of(connection_)),
                    Clock::now() - *last_progress_);
}

void PendingExchange::end() {
  connection_ = nullptr;
  response_.reset();
  unsent_ = {};
}

ssize_t PendingExchange::read_body(void* self, uint64_t /*position*/, char* buffer,
                                   size_t capacity) {
  constexpr ssize_t kEnd = -1;     // MHD_CONTENT_READER_END_OF_STREAM, without its C cast
  constexpr ssize_t kBroken = -2;  // MHD_CONTENT_READER_END_WITH_ERROR
  PendingExchange& exchange = *static_cast<PendingExchange*>(self);
  if (!exchange.response_) return kBroken;
  try {
    if (exchange.unsent_.empty()) exchange.unsent_ = exchange.response_->stream();
  } catch (const std::exception& error) {
    log::error("can't finish a response: {}", error.what());
    return kBroken;
  }
  exchange.last_progress_ = Clock::now();
  const size_t size = exchange.unsent_.copy(buffer, capacity);
  exchange.unsent_.remove_prefix(size);
  return size > 0 ? static_cast<ssize_t>(size) : kEnd;
}

int socket_of(MHD_Connection* connection) {
  return ::MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

Request read_request(MHD_Connection* connection, const char* method, const char* path) {
  const auto add = [](void* to, MHD_ValueKind, const char* key, const char* value) {
    std::string& text = static_cast<Request*>(to)->headers[to_lower(key)];
    if (!text.empty()) text += ',';
    if (value != nullptr) text += value;
    return MHD_YES;
  };
  const auto add_parameter = [](void* to, MHD_ValueKind, const char* key, const char* value) {
    static_cast<Request*>(to)->query.emplace(key, value != nullptr ? value : "");
    return MHD_YES;
  };
  Request request{.method = method, .path = path, .peer = peer_address_of(connection)};
  ::MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request);
  ::MHD_get_connection_values(connection, MHD_HEADER_KIND, add, &request);
  return request;
}

}  // namespace cgmeter
