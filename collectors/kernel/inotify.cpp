#include "collectors/kernel/inotify.h"

#include <sys/inotify.h>

#include <array>
#include <climits>
#include <cstring>
#include <set>

namespace cgmeter {

Result<Inotify> Inotify::create() {
  Fd fd(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (!fd) return system_error(errno, "inotify_init");
  return Inotify(std::move(fd));
}

Result<int> Inotify::watch_directory(const std::string& path, bool for_writes) {
  return add(path, IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | (for_writes ? IN_MODIFY : 0U));
}

Result<int> Inotify::pin_file(const std::string& path) {
  return add(path, IN_DELETE_SELF);
}

Result<int> Inotify::add(const std::string& path, uint32_t mask) {
  const int watch = ::inotify_add_watch(fd_.get(), path.c_str(), mask);
  if (watch < 0) return system_error(errno, "inotify_add_watch " + path);
  return watch;
}

void Inotify::unwatch(int watch) {
  ::inotify_rm_watch(fd_.get(), watch);  // fails only if the kernel has already removed the watch
}

Inotify::Batch Inotify::take() {
  std::array<char, 32768> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t got =
      retry_interrupted([&] { return ::read(fd_.get(), buffer.data(), buffer.size()); });
  Batch batch;
  batch.lost = got < 0 && errno != EAGAIN;
  const size_t size = got > 0 ? static_cast<size_t>(got) : 0;
  batch.has_more = size + sizeof(inotify_event) + NAME_MAX + 1 > buffer.size();
  std::set<Event> seen;
  for (size_t at = 0; at + sizeof(inotify_event) <= size;) {
    inotify_event header{};
    std::memcpy(&header, &buffer[at], sizeof header);
    const char* name = buffer.data() + at + sizeof header;
    at += sizeof header + header.len;
    batch.lost |= (header.mask & IN_Q_OVERFLOW) != 0;
    if (header.len == 0 || at > size) continue;
    Event event{header.wd, (header.mask & IN_ISDIR) != 0, {name, ::strnlen(name, header.len)}};
    if (seen.insert(event).second) batch.events.push_back(std::move(event));
  }
  return batch;
}

}  // namespace cgmeter
