#include "base/cpu_budget.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/cpu_time.h"

namespace cgmeter {
namespace {

struct ThreadMeters {
  Clock::duration metered{};  // total CPU time of this thread's destroyed meters
  const CpuMeter* outermost = nullptr;
};

ThreadMeters& own_meters() {
  thread_local ThreadMeters meters;
  return meters;
}

}  // namespace

/// Every account in debt is repaid at the same rate, so one running total, `repaid`, serves for all
/// of them. An account's debt is its settled_at_ minus `repaid`.
struct CpuBudget::State {
  std::mutex mutex;
  Clock::time_point updated;
  Clock::duration repaid{};
  std::multiset<Clock::duration> debtors;  // the settled_at_ of each account that is in debt

  void repay_until(Clock::time_point now) {
    if (now <= updated) return;
    Clock::duration income = (now - std::exchange(updated, now)) / kWallTimePerCpuTime;
    while (!debtors.empty()) {
      const auto count = std::ssize(debtors);
      const Clock::duration each = std::min(income / count, *debtors.begin() - repaid);
      repaid += each;
      income -= each * count;
      if (repaid < *debtors.begin()) return;
      debtors.erase(debtors.begin());
    }
  }
};

CpuBudget::CpuBudget() : state_(std::make_shared<State>()) {}

void CpuAccount::charge(Clock::duration used, Clock::time_point now) {
  if (used <= Clock::duration::zero()) return;
  const std::lock_guard lock(state_->mutex);
  state_->repay_until(now);
  if (const auto own = state_->debtors.find(settled_at_); own != state_->debtors.end())
    state_->debtors.erase(own);
  settled_at_ = std::max(settled_at_, state_->repaid) + used * price_;
  state_->debtors.insert(settled_at_);
}

Clock::duration CpuAccount::debt(Clock::time_point now) const {
  const std::lock_guard lock(state_->mutex);
  state_->repay_until(now);
  return std::max(settled_at_, state_->repaid) - state_->repaid;
}

Clock::duration CpuAccount::pause(Clock::duration spare, Clock::time_point now) const {
  const std::lock_guard lock(state_->mutex);
  state_->repay_until(now);
  const Clock::duration goal = std::max(settled_at_ - (burst_ - spare), state_->repaid);
  Clock::duration income{};
  for (const Clock::duration settled_at : state_->debtors)
    income += std::min(settled_at, goal) - state_->repaid;
  return income * CpuBudget::kWallTimePerCpuTime;
}

CpuMeter::CpuMeter(CpuAccount* account)
    : account_(account), began_(cpu_time() - own_meters().metered) {
  if (own_meters().outermost == nullptr) own_meters().outermost = this;
}

CpuMeter::~CpuMeter() {
  ThreadMeters& meters = own_meters();
  const Clock::duration used = cpu_time() - meters.metered - began_;
  meters.metered += used;
  if (meters.outermost == this) meters.outermost = nullptr;
  if (account_ != nullptr) account_->charge(used);
}

Clock::duration CpuMeter::unmetered_time() {
  const ThreadMeters& meters = own_meters();
  return meters.outermost != nullptr ? meters.outermost->began_ : cpu_time() - meters.metered;
}

}  // namespace cgmeter
