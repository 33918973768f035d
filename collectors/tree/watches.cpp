#include "collectors/tree/watches.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

constexpr const char* kWatchesRemedy = "raise fs.inotify.max_user_watches";

}  // namespace

std::optional<Error> Watches::start() {
  uint64_t limit = UINT32_MAX;
  // The second file is the limit of our user namespace. The lower limit applies.
  for (const char* path :
       {"/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches"}) {
    const auto text = read_file(path);
    if (!text && is_shortage(text.error().code)) return text.error();
    if (text) limit = std::min(limit, parse_single_number(*text).value_or(limit));
  }
  budget_ = limit / 4;
  if (inotify_) return std::nullopt;
  auto created = Inotify::create();
  if (!created)
    return Error{created.error().code, created.error().message,
                 "raise fs.inotify.max_user_instances"};
  inotify_.emplace(std::move(*created));
  readable_.emplace(loop_, inotify_->fd(), on_readable_, Urgency::urgent);
  return std::nullopt;
}

std::optional<Error> Watches::watch(const Cgroup& cgroup, size_t hierarchy,
                                    Cgroup::Directory& directory, bool for_writes,
                                    Priority priority) {
  if (!inotify_) return std::nullopt;
  if (auto error = directory.watch < 0 ? lack_of_room(priority) : std::nullopt) return error;
  const auto watch =
      inotify_->watch_directory(mounts_.hierarchies()[hierarchy].path + cgroup.id, for_writes);
  if (!watch && watch.error().code == ENOSPC)
    return Error{ENOSPC, "inotify is at its limit", kWatchesRemedy};
  if (!watch) return watch.error();
  // A different watch descriptor means that the path names a new directory: drop the old watch.
  if (*watch != directory.watch) unwatch(cgroup, hierarchy, directory);
  directory.watch = *watch;
  directory.watches_writes = for_writes;
  by_watch_[*watch] = &cgroup;
  return std::nullopt;
}

void Watches::unwatch(const Cgroup& cgroup, size_t hierarchy, Cgroup::Directory& directory) {
  directory.watches_writes = false;
  const int watch = std::exchange(directory.watch, -1);
  const auto pins = pins_.extract({&cgroup, hierarchy});
  if (pins) pin_count_ -= pins.mapped().size();
  // After a rename, inotify returns the same watch descriptor for the new path. The watch then
  // belongs to the Cgroup with the new name, and must not be removed here.
  if (!inotify_ || cgroup_of(watch) != &cgroup) return;
  inotify_->unwatch(watch);
  by_watch_.erase(watch);
  if (!pins) return;
  for (const auto& [file, pin] : pins.mapped()) inotify_->unwatch(pin);
}

std::optional<Error> Watches::pin(const Cgroup& cgroup, size_t hierarchy, std::string_view file) {
  if (!inotify_) return std::nullopt;
  auto& pins = pins_[{&cgroup, hierarchy}];
  const auto known = pins.find(file);
  if (auto error = known == pins.end() ? lack_of_room(Priority::low) : std::nullopt) return error;
  const auto pin =
      inotify_->pin_file(join_path(mounts_.hierarchies()[hierarchy].path + cgroup.id, file));
  if (!pin) return pin.error();
  if (known == pins.end()) {
    pins.emplace(file, *pin);
    ++pin_count_;
  } else if (known->second != *pin) {  // a new inode: the controller was disabled and re-enabled
    inotify_->unwatch(std::exchange(known->second, *pin));
  }
  return std::nullopt;
}

const Cgroup* Watches::cgroup_of(int watch) const {
  const auto found = by_watch_.find(watch);
  return found == by_watch_.end() ? nullptr : found->second;
}

bool Watches::has_room(Priority priority) const {
  const size_t most = priority == Priority::high ? budget_ : budget_ - budget_ / 4;
  return by_watch_.size() + pin_count_ < most;
}

std::optional<Error> Watches::lack_of_room(Priority priority) const {
  if (has_room(priority)) return std::nullopt;
  return Error{
      ENOSPC,
      fmt::format("cgmeter takes at most {} inotify watches, a quarter of the limit", budget_),
      kWatchesRemedy};
}

}  // namespace cgmeter
