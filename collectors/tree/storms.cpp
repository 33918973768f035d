#include "collectors/tree/storms.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/text.h"

namespace cgmeter {

Storms::Storms(EventLoop& loop, Faults& faults, std::function<void(const std::string&)> on_change)
    : faults_(faults),
      on_change_(std::move(on_change)),
      guards_{StormGuard(loop.cpu_budget()), StormGuard(loop.cpu_budget())},
      release_timer_(loop, [this] { release_calm(); }) {}

void Storms::begin(Kind kind, std::string path) {
  if (!enabled_) return;
  charge_current();
  const auto now = CpuMeter::unmetered_time();
  current_ = {kind, std::move(path), now, now};
}

void Storms::count_cgroups(size_t count) {
  if (current_) current_->steps += count;
}

void Storms::end(size_t tracked) {
  constexpr size_t kWalkedInStep = 100;
  if (!current_) return;
  current_->ended = CpuMeter::unmetered_time();
  current_->steps += tracked / kWalkedInStep;
}

void Storms::charge_current() {
  // More than a step takes, even with events to open on each CPU. A very slow machine thus still
  // follows ordinary churn.
  static const auto kDearestStep =
      std::chrono::microseconds(200) * std::max(std::thread::hardware_concurrency(), 2U);
  const auto last = std::exchange(current_, std::nullopt);
  if (!last) return;
  StormGuard& guard = guards_.at(last->kind);
  // Of the time since, only a little can be its timers'.
  const auto until = std::min(CpuMeter::unmetered_time(), last->ended + StormGuard::kBurst / 16);
  const auto used = std::min<Clock::duration>(until - last->began,
                                              static_cast<int64_t>(last->steps) * kDearestStep);
  const auto muted = guard.charge(last->path, used, Clock::now());
  if (!muted) return;
  const bool is_writes = last->kind == writes;
  faults_.count(Fault::storm,
                {is_writes ? EBUSY : EAGAIN,
                 fmt::format("{:.200} changes too often: for a while only scrapes look at its {}",
                             printable(*muted), is_writes ? "files" : "cgroups")});
  apply(guard, *muted);
  release_timer_.arm(guard.until_calm(Clock::now()));
}

void Storms::release_calm() {
  charge_current();
  for (StormGuard& guard : guards_) {
    if (guard.muted().empty()) continue;
    if (const auto wait = guard.until_calm(Clock::now()); wait > Clock::duration::zero()) {
      release_timer_.arm(wait);
    } else {
      for (const std::string& path : guard.release()) apply(guard, path);
    }
  }
}

void Storms::apply(StormGuard& guard, const std::string& path) {
  const auto began = CpuMeter::unmetered_time();
  on_change_(path);
  guard.debit(CpuMeter::unmetered_time() - began, Clock::now());
}

}  // namespace cgmeter
