#pragma once

#include <chrono>
#include <memory>

#include "base/clock.h"

namespace cgmeter {

/// The process-wide budget for the CPU time that workloads can make cgmeter spend: on inotify
/// events, container name lookups, rescans, OOM kills and directory walks.
///
/// Each kind of work, and each tenant, charges its time to a CpuAccount. The budget repays a fixed
/// share of a core, divided equally among the accounts that are in debt. So one kind of work alone
/// gets the whole share, all kinds together get no more, and none can starve another.
///
/// Copies of a CpuBudget share one state, and are thread-safe.
class CpuBudget {
 public:
  /// One second of CPU time is repaid every 22 s. That is 4.5% of a core, which leaves room under
  /// 5% for the wake-ups that are not charged to any account.
  static constexpr int kWallTimePerCpuTime = 22;

  CpuBudget();

 private:
  friend class CpuAccount;
  struct State;
  std::shared_ptr<State> state_;
};

/// The CPU time that one kind of work, or one tenant, owes to a CpuBudget. The caller should pause
/// the work while is_exhausted(). Destroying an account doesn't cancel its debt: the budget goes on
/// repaying it.
class CpuAccount {
 public:
  /// The account is exhausted when its debt exceeds `burst`. Each charge is multiplied by `price`,
  /// so work that can wait takes a price above 1 and gets less of the budget.
  explicit CpuAccount(const CpuBudget& budget, Clock::duration burst = {}, int price = 1)
      : state_(budget.state_), burst_(burst), price_(price) {}

  void charge(Clock::duration used, Clock::time_point now = Clock::now());
  Clock::duration debt(Clock::time_point now = Clock::now()) const;
  bool is_exhausted(Clock::time_point now = Clock::now()) const { return debt(now) > burst_; }
  /// The wall time until the debt has fallen to `burst` minus `spare`, assuming that nothing more
  /// is charged to any account.
  Clock::duration pause(Clock::duration spare = {}, Clock::time_point now = Clock::now()) const;

 private:
  std::shared_ptr<CpuBudget::State> state_;
  Clock::duration burst_;
  int price_;
  Clock::duration settled_at_{};  // the State::repaid at which this account's debt reaches 0
};

/// Charges an account with the CPU time that the calling thread uses between the meter's
/// construction and destruction. Time spent inside a nested meter is charged only by that meter.
class CpuMeter {
 public:
  /// With a null `account` nobody is charged, as for work that a client has requested.
  explicit CpuMeter(CpuAccount* account);
  CpuMeter(const CpuMeter&) = delete;
  CpuMeter& operator=(const CpuMeter&) = delete;
  ~CpuMeter();

  /// The calling thread's total CPU time, excluding the time inside any CpuMeter.
  static Clock::duration unmetered_time();

 private:
  CpuAccount* account_;
  Clock::duration began_;
};

}  // namespace cgmeter
