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
  // Signals to the process group, or to every process by the program's name, are not for it.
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
  ::shutdown(lifeline_.get(), SHUT_RDWR);  // a child that has not called exec still has a copy
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

}  // namespace cgmeter
