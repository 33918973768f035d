#include "collectors/tree/storm_guard.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/files.h"

namespace cgmeter {
namespace {

bool is_within(std::string_view path, std::string_view top) {
  return path == top || lies_below(path, top);
}

std::string_view parent_of(std::string_view path) {
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

/// The child of `top` that is, or contains, `path`. `path` must lie below `top`.
std::string_view child_toward(std::string_view path, std::string_view top) {
  return path.substr(0, path.find('/', top.size() + 1));
}

}  // namespace

std::optional<std::string> StormGuard::charge(std::string_view path, Clock::duration used,
                                              Clock::time_point now) {
  constexpr size_t kMaxMapBytes = size_t{512} << 10;
  constexpr size_t kNodeBytes = 96;
  if (account_.debt(now).count() == 0 || map_bytes_ > kMaxMapBytes) clear_cpu_times();
  account_.charge(used, now);
  if (is_muted(path)) return std::nullopt;
  // Many long paths would fill the map before their storm is noticed. So once the map is half full,
  // a new path is charged to its parent.
  if (map_bytes_ > kMaxMapBytes / 2 && !cpu_time_by_path_.contains(path)) path = parent_of(path);
  const auto [entry, is_new] = cpu_time_by_path_.try_emplace(std::string(path));
  if (is_new) map_bytes_ += kNodeBytes + path.size();
  entry->second += used;
  total_cpu_time_ += used;
  if (!account_.is_exhausted(now) || total_cpu_time_ < kMinCpuTimeToMute) return std::nullopt;

  std::string top = widen_to_ancestor(busiest_subtree());
  std::erase_if(muted_, [&](const std::string& other) { return is_within(other, top); });
  muted_.insert(top);
  clear_cpu_times();
  return top;
}

bool StormGuard::is_muted(std::string_view path) const {
  return std::ranges::any_of(muted_, [&](const std::string& top) { return is_within(path, top); });
}

StormGuard::Paths StormGuard::unmute_all() {
  clear_cpu_times();
  return std::exchange(muted_, {});
}

// Descends from the root into the child subtree with the most CPU time, for as long as that child
// has at least a quarter of its parent's CPU time.
std::string StormGuard::busiest_subtree() const {
  std::string_view subtree = "/";
  for (Clock::duration whole = total_cpu_time_;;) {
    std::map<std::string_view, Clock::duration> by_child;
    for (const auto& [path, spent] : cpu_time_by_path_) {
      if (path == subtree || !is_within(path, subtree)) continue;
      by_child[child_toward(path, subtree)] += spent;
    }
    const auto heaviest =
        std::ranges::max_element(by_child, {}, [](auto& child) { return child.second; });
    if (heaviest == by_child.end() || heaviest->second < whole / 4) return std::string(subtree);
    std::tie(subtree, whole) = *heaviest;
  }
}

// Returns the nearest ancestor of `subtree` that has mutes under at least three of its other
// children, or else `subtree`. A storm that keeps moving to new cgroups is thus muted as a whole.
std::string StormGuard::widen_to_ancestor(std::string subtree) const {
  constexpr size_t kMaxMutedBranches = 3;
  for (std::string_view above = subtree; above != "/";) {
    const std::string_view own_branch = above;
    above = parent_of(above);
    std::set<std::string_view> branches;
    for (const std::string_view path : muted_) {
      if (is_within(path, above) && !is_within(path, own_branch))
        branches.insert(child_toward(path, above));
    }
    if (branches.size() >= kMaxMutedBranches) return std::string(above);
  }
  return subtree;
}

void StormGuard::clear_cpu_times() {
  cpu_time_by_path_.clear();
  map_bytes_ = 0;
  total_cpu_time_ = {};
}

}  // namespace cgmeter
