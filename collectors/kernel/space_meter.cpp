#include "collectors/kernel/space_meter.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "base/event_loop.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kStatfsMinInterval{1};  // for each filesystem
constexpr std::chrono::milliseconds kStatfsMoreThreadsAfter{20};
constexpr std::chrono::milliseconds kStatfsMaxWait{100};
constexpr std::chrono::seconds kStatfsHungAfter{5};
constexpr size_t kStatfsExtraThreads = 16;

/// statfs() can block for ever.
Result<Space> read_space(const std::string& path) {
  struct statvfs status {};
  if (retry_interrupted([&] { return ::statvfs(path.c_str(), &status); }) != 0) {
    const int error = errno;
    return system_error(error, "statfs " + path);
  }
  const uint64_t used_blocks = status.f_blocks - std::min(status.f_blocks, status.f_bfree);
  return Space{status.f_blocks * status.f_frsize, used_blocks * status.f_frsize, status.f_files,
               status.f_ffree, status.f_bavail * status.f_frsize};
}

/// The error of the latest statfs(), or null. ENOENT and EACCES also give null: a filesystem that
/// this process can't see or may not access has unknown usage, which is not a fault.
const Error* failure_of(const BackgroundValue<Space>& query) {
  const auto& last = query.latest();
  if (!last || last->result) return nullptr;
  const Error& error = last->result.error();
  return error.code != ENOENT && error.code != EACCES ? &error : nullptr;
}

}  // namespace

std::vector<std::optional<Space>> SpaceMeter::measure(std::span<const Filesystem> filesystems) {
  const auto now = Clock::now();
  // The entries left here are for unmounted filesystems.
  auto earlier = std::exchange(queries_, {});
  std::vector<Query*> queries;
  std::vector<const Query*> awaited;
  for (const Filesystem& filesystem : filesystems) {
    const std::string& path = filesystem.mount_point;
    queries_.insert(earlier.extract({filesystem.number, path}));
    Query& query = *queries.emplace_back(&queries_[{filesystem.number, path}]);
    receive(query);
    const auto& last = query.latest();
    const bool is_slow = last && last->ended - last->began > kStatfsMaxWait;
    const auto call = [path](const std::stop_token& /*stop*/) { return read_space(path); };
    const auto place = is_slow ? Workers::Place::last : Workers::Place::first;
    if (query.refresh(workers_, kStatfsMinInterval, call, place) && !is_slow)
      awaited.push_back(&query);
  }
  // A call that hangs is remembered, or each return of its mount would block another thread.
  std::erase_if(earlier, [](const auto& entry) { return entry.second.wait_until({}); });
  queries_.merge(earlier);
  const auto all_answer_within = [&](Clock::duration time) {
    return std::ranges::all_of(awaited,
                               [&](const Query* query) { return query->wait_until(now + time); });
  };
  workers_.start_threads(1);
  if (!all_answer_within(kStatfsMoreThreadsAfter)) {
    workers_.start_threads(kStatfsExtraThreads);  // the first thread may be stuck
    all_answer_within(kStatfsMaxWait);
  }

  std::vector<std::optional<Space>> spaces;
  spaces.reserve(queries.size());
  for (size_t i = 0; i < queries.size(); ++i)
    spaces.push_back(answer_of(filesystems[i].mount_point, *queries[i]));
  return spaces;
}

void SpaceMeter::receive(Query& query) {
  if (!query.receive()) return;
  if (const Error* error = failure_of(query)) faults_.count(Fault::filesystem_read, *error);
}

std::optional<Space> SpaceMeter::answer_of(const std::string& path, Query& query) {
  receive(query);
  // receive() has already counted the error once. Reporting it with a count of 0 fails each scrape
  // that lacks this filesystem's values.
  if (const Error* error = failure_of(query)) faults_.report(Fault::filesystem_read, *error, 0);
  if (query.pending_for() > kStatfsHungAfter) {
    faults_.report(Fault::filesystem_hung, {ETIMEDOUT, path + " does not answer statfs"});
    return std::nullopt;
  }
  const auto& last = query.latest();
  return last && last->result ? std::optional(*last->result) : std::nullopt;
}

}  // namespace cgmeter
