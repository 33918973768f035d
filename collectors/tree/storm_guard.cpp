#include "collectors/tree/storm_guard.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace cgmeter {
namespace {

bool is_within(std::string_view path, std::string_view top) {
  return top == "/" ||
         (path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '/'));
}

std::string_view parent_of(std::string_view path) {
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

/// `path` lies below `top`.
std::string_view child_toward(std::string_view path, std::string_view top) {
  return path.substr(0, path.find('/', top.size() + 1));
}

}  // namespace

std::optional<std::string> StormGuard::charge(std::string_view path, Clock::duration used,
                                              Clock::time_point now) {
  constexpr size_t kMaxSpentBytes = size_t{512} << 10;
  constexpr size_t kNodeBytes = 96;
  if (account_.debt(now).count() == 0 || spent_bytes_ > kMaxSpentBytes) forget_spending();
  debit(used, now);
  if (is_muted(path)) return std::nullopt;
  // Many long paths would fill the map before their storm is noticed. So once the map is half full,
  // a new path is charged to its parent.
  if (spent_bytes_ > kMaxSpentBytes / 2 && !spent_.contains(path)) path = parent_of(path);
  const auto [entry, is_new] = spent_.try_emplace(std::string(path));
  if (is_new) spent_bytes_ += kNodeBytes + path.size();
  entry->second += used;
  all_spent_ += used;
  if (!account_.is_exhausted(now) || all_spent_ < kLeastGuilt) return std::nullopt;

  const std::string top = widen(find_suspect());
  std::erase_if(muted_, [&](const std::string& other) { return is_within(other, top); });
  muted_.insert(top);
  forget_spending();
  return top;
}

bool StormGuard::is_muted(std::string_view path) const {
  return std::ranges::any_of(muted_, [&](const std::string& top) { return is_within(path, top); });
}

StormGuard::Paths StormGuard::release() {
  forget_spending();
  return std::exchange(muted_, {});
}

// Goes down for as long as one child has a quarter of its parent's spending.
std::string StormGuard::find_suspect() const {
  std::string_view suspect = "/";
  for (Clock::duration whole = all_spent_;;) {
    std::map<std::string_view, Clock::duration> by_child;
    for (const auto& [path, spent] : spent_) {
      if (path == suspect || !is_within(path, suspect)) continue;
      by_child[child_toward(path, suspect)] += spent;
    }
    const auto heaviest =
        std::ranges::max_element(by_child, {}, [](auto& child) { return child.second; });
    if (heaviest == by_child.end() || heaviest->second < whole / 4) return std::string(suspect);
    std::tie(suspect, whole) = *heaviest;
  }
}

// A storm that keeps moving to new cgroups loses the subtree that has them all.
std::string StormGuard::widen(std::string suspect) const {
  constexpr size_t kMostMutedApart = 3;
  for (std::string_view above = suspect; above != "/";) {
    const std::string_view own_branch = above;
    above = parent_of(above);
    std::set<std::string_view> branches;
    for (const std::string_view path : muted_) {
      if (is_within(path, above) && !is_within(path, own_branch))
        branches.insert(child_toward(path, above));
    }
    if (branches.size() >= kMostMutedApart) return std::string(above);
  }
  return suspect;
}

void StormGuard::forget_spending() {
  spent_.clear();
  spent_bytes_ = 0;
  all_spent_ = {};
}

}  // namespace cgmeter
