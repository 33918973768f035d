#include "collectors/runtime/docker_socket.h"

#include "base/event_loop.h"
#include "base/files.h"
#include "base/http_client.h"
#include "collectors/runtime/state_parsers.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kDockerPollPause{2};
constexpr std::chrono::seconds kDockerTimeout{5};
constexpr std::chrono::seconds kOldestDockerAnswer{15};
constexpr std::chrono::minutes kPollingAfterScrape{5};

/// The path has no API version, because each Docker release refuses versions that are too old or
/// too new.
constexpr std::string_view kContainersUrl = "http://docker/containers/json?";
constexpr const char* kWithHealthCheck = R"({"health":["starting","healthy","unhealthy"]})";

/// The socket's path below `rootfs` if the socket exists there, or else the path as given. /var/run
/// is replaced by /run, because /var/run is an absolute symlink that would lead out of `rootfs`.
std::string local_socket_path(const std::string& rootfs, const std::string& socket) {
  const std::string on_host =
      join_path(rootfs, socket.starts_with("/var/run/") ? socket.substr(4) : socket);
  return path_exists(on_host) ? on_host : socket;
}

Result<HealthById> exchange_with_docker(const std::string& path) {
  const auto reply =
      http_request(std::string(kContainersUrl) + encode_parameters({{"filters", kWithHealthCheck}}),
                   {.timeout = kDockerTimeout, .unix_socket = path});
  if (!reply) return reply.error();
  if (reply->status != 200)
    return Error{EPROTO, "the answer has status " + std::to_string(reply->status)};
  return parse_docker_health(reply->body);
}

}  // namespace

Result<HealthById> parse_docker_health(std::string_view body) {
  const JsonView list = JsonView::parse(body);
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
  auto health = exchange_with_docker(local_socket_path(rootfs, socket));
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
