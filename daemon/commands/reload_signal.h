#pragma once

#include <sys/signalfd.h>

#include <csignal>

/// How `cgmeter reload` learns the outcome without HTTP, which may need credentials. It sends
/// SIGHUP with sigqueue(), and the daemon answers with another queued signal.
namespace cgmeter::reload_signal {

inline constexpr int kAnswer = SIGUSR1;
/// The signals' values.
enum Value { request = 0x63676D, accepted, refused };

inline bool send(pid_t pid, int signal, Value value) {
  return ::sigqueue(pid, signal, {.sival_int = value}) == 0;
}

/// Sends the outcome to the sender of `hangup`, unless that SIGHUP is not from `cgmeter reload`.
inline void answer(const signalfd_siginfo& hangup, bool succeeded) {
  if (hangup.ssi_code != SI_QUEUE || hangup.ssi_int != request) return;
  send(static_cast<pid_t>(hangup.ssi_pid), kAnswer, succeeded ? accepted : refused);
}

}  // namespace cgmeter::reload_signal
