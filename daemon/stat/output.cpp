#include "daemon/stat/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <climits>

#include "base/result.h"

namespace cgmeter {
namespace {

constexpr int kPollMs = 100;
constexpr int kPollsWhenStopping = 10;

bool is_fifo(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

StatOutput::StatOutput(const std::string& path, bool append, int inherited_fd,
                       std::function<bool()> is_stopping)
    : inherited_fd_(inherited_fd), is_stopping_(std::move(is_stopping)) {
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | (append ? O_APPEND : O_TRUNC);
  while (!path.empty() && !(file_ = Fd(::open(path.c_str(), flags, 0666)))) {
    const int error = errno;
    const bool lacks_reader = error == ENXIO && is_fifo(path);
    if (!lacks_reader) throw BadInput(system_error(error, "-o: " + path).message);
    if (is_stopping_()) throw std::runtime_error("-o: " + path + ": nobody has opened it to read");
    ::poll(nullptr, 0, kPollMs);
  }
}

bool StatOutput::write(std::string_view text) {
  while (!text.empty()) {
    if (!wait_writable()) return false;
    // A writable pipe accepts PIPE_BUF bytes without blocking.
    const ssize_t written = ::write(fd(), text.data(), std::min<size_t>(text.size(), PIPE_BUF));
    if (written >= 0) {
      text.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EPIPE) {
      return false;
    } else if (errno != EINTR && errno != EAGAIN) {  // the command may have set O_NONBLOCK
      throw Failure(system_error(errno, "can't write the output"));
    }
  }
  return true;
}

bool StatOutput::wait_writable() {
  pollfd stream{fd(), POLLOUT, 0};
  for (int polls = 0; polls < kPollsWhenStopping; polls += is_stopping_() ? 1 : 0) {
    if (::poll(&stream, 1, kPollMs) != 0) return true;
  }
  return false;
}

}  // namespace cgmeter
