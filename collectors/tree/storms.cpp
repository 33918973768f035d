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
      unmute_timer_(loop, [this] { unmute_if_due(); }) {}

void Storms::begin(Kind kind, std::string path) {
  if (!enabled_) return;
  charge_current();
  const auto now = CpuMeter::unmetered_time();
  current_ = {kind, std::move(path), now, now};
}

void Storms::count_cgroups(size_t count) {
  if (current_) current_->work_units += count;
}

void Storms::end(size_t tracked) {
  constexpr size_t kTrackedCgroupsPerWorkUnit = 100;
  if (!current_) return;
  current_->ended = CpuMeter::unmetered_time();
  current_->work_units += tracked / kTrackedCgroupsPerWorkUnit;
}

void Storms::charge_current() {
  // Caps the charge, so that ordinary cgroup churn is not muted on a very slow machine. A unit of
  // work normally takes less than this, even if it opens perf events on every CPU.
  static const auto kMaxCpuTimePerWorkUnit =
      std::chrono::microseconds(200) * std::max(std::thread::hardware_concurrency(), 2U);
  const auto last = std::exchange(current_, std::nullopt);
  if (!last) return;
  StormGuard& guard = guards_.at(last->kind);
  // Of the CPU time used since end(), charge at most 1/16 of the burst. That allows for the
  // notification's timers; any more is taken to be unrelated work.
  const auto until = std::min(CpuMeter::unmetered_time(), last->ended + StormGuard::kBurst / 16);
  const auto used = std::min<Clock::duration>(
      until - last->began, static_cast<int64_t>(last->work_units) * kMaxCpuTimePerWorkUnit);
  const auto muted = guard.charge(last->path, used, Clock::now());
  if (!muted) return;
  const bool is_writes = last->kind == writes;
  faults_.count(Fault::storm,
                {is_writes ? EBUSY : EAGAIN,
                 fmt::format("{:.200} changes too often: for a while only scrapes look at its {}",
                             printable(*muted), is_writes ? "files" : "cgroups")});
  report_change(guard, *muted);
  unmute_timer_.arm(guard.time_until_unmute(Clock::now()));
}

void Storms::unmute_if_due() {
  charge_current();
  for (StormGuard& guard : guards_) {
    if (guard.muted().empty()) continue;
    if (const auto wait = guard.time_until_unmute(Clock::now()); wait > Clock::duration::zero()) {
      unmute_timer_.arm(wait);
    } else {
      for (const std::string& path : guard.unmute_all()) report_change(guard, path);
    }
  }
}

void Storms::report_change(StormGuard& guard, const std::string& path) {
  const auto began = CpuMeter::unmetered_time();
  on_change_(path);
  guard.charge_unattributed(CpuMeter::unmetered_time() - began, Clock::now());
}

}  // namespace cgmeter
