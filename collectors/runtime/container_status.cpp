#include "collectors/runtime/container_status.h"

#include <charconv>

namespace cgmeter {
namespace {

using State = ContainerStatus::State;

constexpr int64_t kLastCodeWithoutSignal = 128;  // an exit by signal N has the code 128 + N

/// Podman's numbers for a container's states.
enum PodmanStateNumber {
  kPodmanRunning = 3,
  kPodmanStopped = 4,  // has exited, and awaits its clean-up
  kPodmanPaused = 5,
  kPodmanExited = 6,
  kPodmanRemoving = 7,
  kPodmanStopping = 8,
};

State podman_state(uint64_t number, uint64_t restart_count) {
  switch (number) {
    case kPodmanRunning:
    case kPodmanStopping:
      return State::running;
    case kPodmanPaused:
      return State::paused;
    case kPodmanStopped:
    case kPodmanExited:
    case kPodmanRemoving:
      return State::exited;
    default:  // "configured" or "created": a container passes through these at each restart too
      return restart_count > 0 ? State::restarting : State::created;
  }
}

Read<ContainerStatus> or_malformed(std::optional<ContainerStatus> status) {
  return status ? Read<ContainerStatus>(std::move(*status)) : Error{EBADMSG, "malformed"};
}

}  // namespace

std::optional<ContainerStatus> parse_docker_status(std::string_view json,
                                                   std::chrono::system_clock::time_point written) {
  const JsonView document = JsonView::parse(json);
  const JsonView recorded = document["State"];
  if (!recorded.is_object()) return std::nullopt;
  ContainerStatus status{.restart_count = document["RestartCount"].number(),
                         .finished = parse_timestamp(recorded["FinishedAt"].text()),
                         .signalled = document["HasBeenManuallyStopped"].is_true(),
                         .name = document["Name"].text()};
  if (status.name.starts_with('/')) status.name.erase(0, 1);
  const int64_t exit_code = recorded["ExitCode"].signed_number();
  // Running stays true while the container is paused, and while it waits for its restart.
  if (recorded["Restarting"].is_true()) {
    status.state = State::restarting;
  } else if (recorded["Running"].is_true()) {
    status.state = recorded["Paused"].is_true() ? State::paused : State::running;
    return status;
  } else if (status.finished || exit_code != 0) {
    status.state = State::exited;
    // When a start fails, Docker sets Error and ExitCode but not FinishedAt, so use the file's
    // mtime.
    if (!status.finished || !recorded["Error"].text().empty()) status.finished = written;
  }
  if (status.state != State::created) status.exit_code = exit_code;
  return status;
}

std::optional<ContainerStatus> parse_podman_status(std::string_view json,
                                                   std::string_view exit_code, bool is_bolt) {
  const JsonView recorded = JsonView::parse(json);
  if (!recorded.is_object()) return std::nullopt;
  ContainerStatus status{.restart_count = recorded["restartCount"].number(),
                         .finished = parse_timestamp(recorded["finishedTime"].text()),
                         .signalled = recorded["stoppedByUser"].is_true()};
  status.state = podman_state(recorded["state"].number(), status.restart_count);
  // After a crash of the host, a container's state is "exited", but the `exited` flag is not set
  // and there is no exit code.
  if (recorded["exited"].is_true()) {
    status.exit_code = recorded["exitCode"].signed_number();
  } else if (int64_t code = 0;
             status.state != State::exited &&
             std::from_chars(exit_code.begin(), exit_code.end(), code).ec == std::errc()) {
    status.exit_code = code;
  }
  // Before 4.4, Podman sets stoppedByUser only if `podman stop` sees the exit before the clean-up
  // process does. Those versions have a bbolt database. So with bbolt, whether a user caused an
  // exit by a signal is unknown, unless the container was OOM-killed or has restartPolicyMatch,
  // which a stop never sets.
  const bool ended_by_signal = status.exit_code > kLastCodeWithoutSignal;
  if (is_bolt && status.signalled == false && ended_by_signal &&
      !recorded["restartPolicyMatch"].is_true() && !recorded["oomKilled"].is_true())
    status.signalled.reset();
  return status;
}

StatusReader::Outcome StatusReader::update(TrackedFile& file, const std::string& id,
                                           ContainerStatus& status) {
  auto changed = search_.files.open_if_changed(file);
  if (!changed) return Outcome::unchanged;
  Read<HostFile>& opened = *changed;
  if (opened.failure()) search_.fail(*opened.failure());
  if (!opened) return opened.failure() ? Outcome::unreadable : Outcome::removed;
  FileVersion version = opened->version;
  Read<ContainerStatus> fresh =
      is_docker_status(file)
          ? or_malformed(parse_docker_status(search_.value_of(opened->read_all()).value_or(""),
                                             version.modified))
          : read_podman(file.path, *opened, id, version);
  if (!fresh) return fresh.failure() ? Outcome::unreadable : Outcome::removed;
  file.mark_read(version);
  status = std::move(*fresh);
  return Outcome::changed;
}

Read<ContainerStatus> StatusReader::read_podman(const HostPath& path, HostFile& file,
                                                const std::string& id, FileVersion& version) {
  // Keep only one database of a rootless user in memory, because such a user can have any number of
  // large databases. Root has at most two: the usual one, and one for a transient store.
  if (search_.user != 0 && !databases_.contains(path.text)) databases_.clear();
  auto& [loaded_version, database] =
      databases_.try_emplace(path.text, search_, path, std::move(file)).first->second;
  version = loaded_version;
  const auto state = database.get(PodmanDatabase::Record::state, id);
  if (state && state->empty()) return std::nullopt;
  const auto exit_code = database.get(PodmanDatabase::Record::exit_code, id);
  return or_malformed(
      parse_podman_status(state.value_or(""), exit_code.value_or(""), database.is_bolt()));
}

}  // namespace cgmeter
