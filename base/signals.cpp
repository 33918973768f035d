#include "base/signals.h"

#include "base/result.h"

namespace cgmeter {
namespace {

Fd open_signals(const sigset_t& set) {
  Fd fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) throw Failure(system_error(errno, "signalfd"));
  return fd;
}

}  // namespace

sigset_t block_signals(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return set;
}

SignalWatch::SignalWatch(EventLoop& loop, std::initializer_list<int> signals,
                         std::function<void(int)> deliver)
    : fd_(open_signals(block_signals(signals))),
      watch_(loop, fd_.get(), [this, deliver = std::move(deliver)] {
        while (::read(fd_.get(), &delivered_, sizeof delivered_) == sizeof delivered_)
          deliver(static_cast<int>(delivered_.ssi_signo));
      }) {}

}  // namespace cgmeter
