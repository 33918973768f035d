#include "collectors/kernel/space_meter.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "base/event_loop.h"
#include "collectors/kernel/detached.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kStatfsMinInterval{1};  // for each filesystem
constexpr std::chrono::milliseconds kStatfsMoreThreadsAfter{20};
constexpr std::chrono::milliseconds kStatfsMaxWait{100};
constexpr std::chrono::seconds kStatfsHungAfter{5};
constexpr size_t kStatfsExtraThreads = 16;

struct SpaceQuery {
  std::string path;
  bool pending = false;
  bool slow = false;
  std::optional<Clock::time_point> asked;
  std::optional<Space> space;
  int error = 0;
  bool error_counted = false;
};

/// statfs(), which can block for ever. Returns 0 or an errno.
int read_space(const std::string& path, Space& space) {
  struct statvfs status {};
  if (retry_interrupted([&] { return ::statvfs(path.c_str(), &status); }) != 0) return errno;
  const uint64_t used_blocks = status.f_blocks - std::min(status.f_blocks, status.f_bfree);
  space = {status.f_blocks * status.f_frsize, used_blocks * status.f_frsize, status.f_files,
           status.f_ffree, status.f_bavail * status.f_frsize};
  return 0;
}

}  // namespace

struct SpaceMeter::Shared {
  std::mutex mutex;
  std::condition_variable answered;
  std::map<std::pair<DeviceNumber, std::string>, std::shared_ptr<SpaceQuery>> queries;
  std::deque<std::shared_ptr<SpaceQuery>> queue;

  void work() {
    std::unique_lock lock(mutex);
    while (!queue.empty()) {
      const std::shared_ptr<SpaceQuery> query = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      Space space;
      const auto began = Clock::now();
      const int error = read_space(query->path, space);
      const bool slow = Clock::now() - began > kStatfsMaxWait;
      lock.lock();
      query->space = error == 0 ? std::optional(space) : std::nullopt;
      query->error = error;
      query->error_counted = false;
      query->slow = slow;
      query->pending = false;
      answered.notify_one();
    }
  }
};

SpaceMeter::SpaceMeter(Faults& faults) : faults_(faults), shared_(std::make_shared<Shared>()) {}

std::vector<std::optional<Space>> SpaceMeter::measure(std::span<const Filesystem> filesystems) {
  const auto now = Clock::now();
  std::unique_lock lock(shared_->mutex);
  std::vector<std::shared_ptr<SpaceQuery>> queries;
  std::vector<const SpaceQuery*> awaited;
  for (const Filesystem& filesystem : filesystems) {
    auto& query = shared_->queries[{filesystem.number, filesystem.mount_point}];
    if (!query) query = std::make_shared<SpaceQuery>(SpaceQuery{filesystem.mount_point});
    queries.push_back(query);
    if (query->pending || (query->asked && now - *query->asked < kStatfsMinInterval)) continue;
    query->pending = true;
    query->asked = now;
    if (query->slow) {
      shared_->queue.push_back(query);
    } else {
      shared_->queue.push_front(query);
      awaited.push_back(query.get());
    }
  }
  // Drop the filesystems that are no longer mounted.
  std::erase_if(shared_->queries, [](const auto& entry) { return entry.second.use_count() == 1; });

  const auto start_threads = [&](size_t most) {
    for (size_t i = 0; i < std::min(most, shared_->queue.size()); ++i) {
      start_detached([shared = shared_] { shared->work(); }, faults_);
    }
  };
  const auto all_answered = [&] {
    return std::none_of(awaited.begin(), awaited.end(), [](auto* query) { return query->pending; });
  };
  start_threads(1);
  if (!shared_->answered.wait_for(lock, kStatfsMoreThreadsAfter, all_answered)) {
    start_threads(kStatfsExtraThreads);  // the first thread may be stuck
    shared_->answered.wait_until(lock, now + kStatfsMaxWait, all_answered);
  }

  std::vector<std::optional<Space>> spaces;
  for (const auto& query : queries) {
    if (query->pending && now - query->asked.value_or(now) > kStatfsHungAfter) {
      query->space.reset();
      faults_.report(Fault::filesystem_hung, {ETIMEDOUT, query->path + " does not answer statfs"});
    }
    const int error = query->error;
    if (error != 0 && error != ENOENT && error != EACCES) {
      faults_.report(Fault::filesystem_read, system_error(error, "statfs " + query->path),
                     std::exchange(query->error_counted, true) ? 0 : 1);
    }
    spaces.push_back(query->space);
  }
  return spaces;
}

}  // namespace cgmeter
