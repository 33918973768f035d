#include "daemon/stat/janitor.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/result.h"

namespace cgmeter {

Janitor::Janitor(const std::function<void()>& clean_up) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Failure(system_error(errno, "socketpair"));
  lifeline_ = Fd(ends[0]);
  const Fd own_end(ends[1]);
  pid_ = ::fork();
  if (pid_ < 0) throw Failure(system_error(errno, "can't start a process to clean up"));
  if (pid_ > 0) return;
  lifeline_.reset();
  ::close(STDOUT_FILENO);  // so that a reader of the report doesn't wait for this process
  // Take a new session and a new name, so that signals sent to the parent's process group, or to
  // all processes called cgmeter, miss this process.
  ::setsid();
  ::prctl(PR_SET_NAME, "stat-janitor", 0, 0, 0);
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  char unused = 0;
  retry_interrupted([&] { return ::read(own_end.get(), &unused, 1); });
  clean_up();
  std::_Exit(EXIT_SUCCESS);
}

Janitor::~Janitor() {
  // close() would not be enough: a child that has not called exec still has a copy of the socket.
  ::shutdown(lifeline_.get(), SHUT_RDWR);
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

}  // namespace cgmeter
