#include "collectors/stats/oom/oom_alarm.h"

#include <sys/eventfd.h>

#include "base/files.h"

namespace cgmeter {

OomAlarm::OomAlarm(const CollectorContext& context, EventLoop::Callback on_alarm)
    : mounts_(context.files.mounts()), registered_(context.observers, Until::removed) {
  const Hierarchy* memory = mounts_.of(Controller::memory);
  if (memory == nullptr || memory->v2 || !memory->real) return;
  event_ = Fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!event_) return;
  watch_.emplace(context.loop, event_.get(), [this, on_alarm = std::move(on_alarm)] {
    eventfd_t ignored = 0;
    ::eventfd_read(event_.get(), &ignored);
    on_alarm();
  });
}

void OomAlarm::watch(const Cgroup& cgroup) {
  const auto index = mounts_.index_of(Controller::memory);
  if (!event_ || !index || cgroup.is_root()) return;
  const uint64_t inode = cgroup.directories.at(*index).inode;
  if (inode == 0 || std::exchange(registered_[&cgroup], inode) == inode) return;

  // A failure is not reported: the host's count still reveals the kill.
  const int root = mounts_.hierarchies()[*index].root.get();
  const std::string path = cgroup.relative_path();
  const Fd control(::openat(root, (path + "/cgroup.event_control").c_str(), O_WRONLY | O_CLOEXEC));
  const Fd source = control ? open_at(root, (path + "/memory.oom_control").c_str()) : Fd();
  if (!source) return;
  const std::string request = std::to_string(event_.get()) + " " + std::to_string(source.get());
  retry_interrupted([&] { return ::write(control.get(), request.data(), request.size()); });
}

}  // namespace cgmeter
