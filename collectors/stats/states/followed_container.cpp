#include "collectors/stats/states/followed_container.h"

#include <algorithm>
#include <array>

namespace cgmeter {
namespace {

constexpr Family kContainerState{.name = "container_state",
                                 .type = Family::gauge,
                                 .unit = Family::count,
                                 .help = "1 for the container's state in Docker or Podman.",
                                 .spans_restarts = true};
constexpr Family kRestarts{.name = "container_restarts_total",
                           .type = Family::counter,
                           .unit = Family::count,
                           .help = "Times that the container's restart policy has restarted it.",
                           .carry_over = Family::not_carried,
                           .spans_restarts = true};
constexpr Family kLastExitCode{
    .name = "container_last_exit_code",
    .type = Family::gauge,
    .unit = Family::real,
    .help = "The exit code of the container's latest run that has ended.",
    .spans_restarts = true};
constexpr Family kStopRequested{
    .name = "container_stop_requested",
    .type = Family::gauge,
    .unit = Family::count,
    .help = "For an exited container, 1 if a user stopped or killed it, else 0.",
    .spans_restarts = true};

/// Indexed by ContainerStatus::State.
constexpr std::array kRunStateNames{"", "running", "paused", "restarting", "exited"};

/// An exit that comes later than this after a user's signal was not caused by that signal.
constexpr std::chrono::minutes kLongestStop{10};

}  // namespace

void FollowedContainer::accept(ContainerStatus fresh) {
  using enum ContainerStatus::State;
  const Time now = std::chrono::system_clock::now();
  if (!fresh.exit_code && fresh.finished == status.finished && fresh.state != exited)
    fresh.exit_code = status.exit_code;
  // In any other state, `finished` is the end of an earlier run than the latest.
  if (fresh.finished && (fresh.state == exited || fresh.state == restarting))
    ended = std::min(*fresh.finished, now);
  if (fresh.signalled != true) signalled_at.reset();
  if (fresh.signalled == true && fresh.state != exited && !signalled_at) signalled_at = now;
  // A lower restart_count means that the runtime has reset it, so all of its restarts are new.
  const uint64_t counted = fresh.restart_count < status.restart_count ? 0 : status.restart_count;
  restarts += fresh.restart_count - counted;
  status = std::move(fresh);
}

// The runtimes set ContainerStatus::signalled for any signal from a user, even a SIGHUP that only
// reloads a configuration. If the container outlived the signal by more than kLongestStop, the flag
// can't distinguish a stop from a crash.
std::optional<bool> FollowedContainer::stop_requested() const {
  if (signalled_at && ended - *signalled_at > kLongestStop) return std::nullopt;
  return status.signalled;
}

void FollowedContainer::add_samples(Reading& reading, SubjectIndex subject, LabelSet labels) const {
  using enum ContainerStatus::State;
  if (!is_readable || status.state == created) return;
  reading.add(kRestarts, subject, restarts, labels);
  if (status.exit_code)
    reading.add_real(kLastExitCode, subject, static_cast<double>(*status.exit_code), labels);
  if (const auto requested = stop_requested(); requested && status.state == exited)
    reading.add(kStopRequested, subject, *requested ? 1 : 0, labels);
  // The runtime still records a container as running until it notices the exit, which can take long
  // if the runtime has crashed too. So such a container gets no state once its cgroup is gone.
  if ((status.state == running || status.state == paused) && cgroup == nullptr) return;
  labels.add("state", kRunStateNames.at(static_cast<size_t>(status.state)));
  reading.add(kContainerState, subject, 1, labels);
}

}  // namespace cgmeter
