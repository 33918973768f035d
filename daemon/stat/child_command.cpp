#include "daemon/stat/child_command.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>

namespace cgmeter {
namespace {

[[noreturn]] void wait_and_exec(int channel, std::vector<std::string> command,
                                const CallersState& caller) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  char go = 0;
  if (retry_interrupted([&] { return ::read(channel, &go, 1); }) == 1) {
    ::pthread_sigmask(SIG_SETMASK, &caller.signal_mask, nullptr);
    ::setrlimit(RLIMIT_NOFILE, &caller.descriptors);
    ::execvp(words.front(), words.data());
    const int error = errno;
    ::send(channel, &error, sizeof error, MSG_NOSIGNAL);
  }
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

CallersState::CallersState() {
  ::pthread_sigmask(SIG_BLOCK, nullptr, &signal_mask);
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
}

ChildCommand::ChildCommand(const std::vector<std::string>& command, const CallersState& caller)
    : program_(command.front()) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Failure(system_error(errno, "socketpair"));
  }
  channel_ = Fd(ends[0]);
  const Fd child_end(ends[1]);
  // SIG_IGN for SIGCHLD is inherited, and would make the kernel discard the exit status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  pid_ = ::fork();
  if (pid_ < 0) throw Failure(system_error(errno, "can't start the command"));
  if (pid_ == 0) {
    channel_.reset();
    wait_and_exec(child_end.get(), command, caller);
  }
}

ChildCommand::~ChildCommand() {
  if (status_) return;
  ::kill(pid_, SIGKILL);
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

std::optional<Error> ChildCommand::start() {
  const Fd channel = std::move(channel_);
  int error = 0;
  ::send(channel.get(), "", 1, MSG_NOSIGNAL);
  if (retry_interrupted([&] { return ::read(channel.get(), &error, sizeof error); }) <= 0) {
    return std::nullopt;  // exec has closed the other end
  }
  return system_error(error, "can't run '" + program_ + "'");
}

std::optional<int> ChildCommand::exit_status() {
  int status = 0;
  rusage usage{};
  if (!status_ && ::wait4(pid_, &status, WNOHANG, &usage) == pid_) {
    peak_rss_bytes_ = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    status_ = WIFSIGNALED(status) ? kSignalledStatus + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

}  // namespace cgmeter
