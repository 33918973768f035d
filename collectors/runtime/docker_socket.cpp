#include "collectors/runtime/docker_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "base/event_loop.h"
#include "base/files.h"
#include "base/text.h"
#include "collectors/runtime/state_parsers.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kDockerPollPause{2};
constexpr std::chrono::seconds kDockerTimeout{5};
constexpr std::chrono::seconds kOldestDockerAnswer{15};
constexpr std::chrono::minutes kPollingAfterScrape{5};

/// With HTTP/1.0 the response is not chunked, and ends when the connection closes. The path has no
/// API version, because each Docker release refuses versions that are too old or too new. The
/// URL-encoded filter is {"health":["starting","healthy","unhealthy"]}.
constexpr std::string_view kHealthRequest =
    "GET /containers/json?filters=%7B%22health%22%3A%5B%22starting%22%2C%22healthy%22%2C"
    "%22unhealthy%22%5D%7D HTTP/1.0\r\nHost: docker\r\n\r\n";

/// The socket's path below `rootfs` if the socket exists there, or else the path as given. /var/run
/// is replaced by /run, because /var/run is an absolute symlink that would lead out of `rootfs`.
std::string local_socket_path(const std::string& rootfs, const std::string& socket) {
  const std::string on_host =
      join_path(rootfs, socket.starts_with("/var/run/") ? socket.substr(4) : socket);
  return path_exists(on_host) ? on_host : socket;
}

Result<std::string> exchange_with_docker(const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path) return system_error(ENAMETOOLONG, "can't connect");
  path.copy(static_cast<char*>(address.sun_path), path.size());
  const timeval limit{kDockerTimeout.count(), 0};
  const Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
      ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0 ||
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::send(socket.get(), kHealthRequest.data(), kHealthRequest.size(), MSG_NOSIGNAL) < 0) {
    return system_error(errno, "can't connect");
  }
  const Clock::time_point deadline = Clock::now() + kDockerTimeout;
  std::string response;
  std::array<char, 16384> piece{};
  while (response.size() <= kDefaultFileLimit) {
    const ssize_t got =
        retry_interrupted([&] { return ::recv(socket.get(), piece.data(), piece.size(), 0); });
    if (got == 0) return response;
    if (got < 0 && errno != EAGAIN) return system_error(errno, "can't read the answer");
    if (got < 0 || Clock::now() > deadline) return Error{ETIMEDOUT, "no answer in time"};
    response.append(piece.data(), static_cast<size_t>(got));
  }
  return Error{EFBIG, "the answer is longer than 16 MiB"};
}

}  // namespace

Result<HealthById> parse_docker_health_response(std::string_view response) {
  constexpr std::string_view kEndOfHeaders = "\r\n\r\n";
  const size_t end = response.find(kEndOfHeaders);
  if (!response.starts_with("HTTP/") || end == std::string_view::npos) {
    return Error{EPROTO, "the answer is not HTTP"};
  }
  const std::string_view status = split_once(response, ' ').second.substr(0, 3);
  if (status != "200") return Error{EPROTO, "the answer has status " + std::string(status)};
  const JsonView list = JsonView::parse(response.substr(end + kEndOfHeaders.size()));
  if (!list.is_array()) return Error{EBADMSG, "the answer is not a list of containers"};
  HealthById health;
  for (const JsonView& container : list.elements()) {
    // Before Docker 29 the health is only in the human-readable status: "Up 2 minutes (healthy)".
    const std::string state = container["Health"]["Status"].text();
    const bool healthy =
        state.empty() ? container["Status"].text().ends_with("(healthy)") : state == "healthy";
    health[container["Id"].text()] =
        healthy ? Container::Health::healthy : Container::Health::unhealthy;
  }
  return health;
}

Result<HealthById> ask_docker_for_health(const std::string& rootfs, const std::string& socket) {
  const auto response = exchange_with_docker(local_socket_path(rootfs, socket));
  auto health = response ? parse_docker_health_response(*response) : response.error();
  if (health) return health;
  const int code = health.error().code;
  const char* remedy = "see that Docker runs, and that cgmeter has its socket";
  if (code == EACCES || code == EAFNOSUPPORT) {
    remedy =
        "under systemd, add SupplementaryGroups=docker and RestrictAddressFamilies=AF_UNIX to the "
        "unit";
  }
  return Error{code, "Docker's socket " + socket + ": " + health.error().message, remedy};
}

DockerHealthPoller::DockerHealthPoller(std::string rootfs, std::string socket, EventLoop& loop,
                                       Faults& faults)
    : rootfs_(std::move(rootfs)),
      socket_(std::move(socket)),
      faults_(faults),
      workers_(faults),
      next_poll_(loop, [this] { poll(); }) {}

std::optional<Container::Health> DockerHealthPoller::health_of(const std::string& id) {
  wanted_.insert(id);
  wanted_at_ = Clock::now();
  is_polling_ ? receive() : poll();
  const auto found = answer_.find(id);
  const bool recent = wanted_at_ - answered_at_ < kOldestDockerAnswer;
  return recent && found != answer_.end() ? std::optional(found->second) : std::nullopt;
}

void DockerHealthPoller::forget(const std::string& id) {
  receive();  // first, or an answer not yet received would add the container again
  wanted_.erase(id);
  answer_.erase(id);
}

void DockerHealthPoller::poll() {
  receive();
  is_polling_ = !wanted_.empty() && Clock::now() < wanted_at_ + kPollingAfterScrape;
  if (!is_polling_) return;
  request_.refresh(workers_, {},
                   [rootfs = rootfs_, socket = socket_](const std::stop_token& /*stop*/) {
                     return ask_docker_for_health(rootfs, socket);
                   });
  workers_.start_threads(1);
  next_poll_.arm(kDockerPollPause);
}

void DockerHealthPoller::receive() {
  const auto& last = request_.latest();
  if (!request_.receive() || !last) return;
  if (last->result) {
    answer_ = *last->result;
    answered_at_ = last->ended;
    failure_.reset();
  } else if (!std::exchange(failure_, last->result.error())) {
    faults_.count(Fault::docker_socket, last->result.error());
  }
}

}  // namespace cgmeter
