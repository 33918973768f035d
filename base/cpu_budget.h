#pragma once

#include <chrono>
#include <memory>

#include "base/clock.h"

namespace cgmeter {

/// The one budget for the CPU time that workloads can make cgmeter spend: on notifications, names,
/// rescans, OOM kills and walks of directories.
///
/// Each kind of work, and each tenant, charges its time to a CpuAccount. The budget repays a fixed
/// share of a core, divided equally among the accounts that are in debt. So one kind of work alone
/// gets the whole share, all kinds together get no more, and none can starve another.
///
/// Copies refer to the same budget, and any thread may use one.
class CpuBudget {
 public:
  /// 4.5% of a core, which leaves room under 5% for the wake-ups that nobody is charged for.
  static constexpr int kWallTimePerCpuTime = 22;

  CpuBudget();

 private:
  friend class CpuAccount;
  struct State;
  std::shared_ptr<State> state_;
};

/// Work should pause while its account is exhausted. A debt outlives its account.
class CpuAccount {
 public:
  /// The account is exhausted when its debt exceeds `burst`. Each charge is multiplied by `price`,
  /// so work that can wait takes a price above 1 and gets less of the budget.
  explicit CpuAccount(const CpuBudget& budget, Clock::duration burst = {}, int price = 1)
      : state_(budget.state_), burst_(burst), price_(price) {}

  void charge(Clock::duration used, Clock::time_point now = Clock::now());
  Clock::duration debt(Clock::time_point now = Clock::now()) const;
  bool is_exhausted(Clock::time_point now = Clock::now()) const { return debt(now) > burst_; }
  /// How long until `spare` of the burst is back, unless more is charged to any account.
  Clock::duration pause(Clock::duration spare = {}, Clock::time_point now = Clock::now()) const;

 private:
  std::shared_ptr<CpuBudget::State> state_;
  Clock::duration burst_;
  int price_;
  Clock::duration settled_at_{};  // the value of State::repaid at which its debt is gone
};

/// Charges the calling thread's CPU time during its life to an account, less that of the meters
/// nested in it.
class CpuMeter {
 public:
  /// Without an account the time is free, as for work that a client has asked for.
  explicit CpuMeter(CpuAccount* account);
  CpuMeter(const CpuMeter&) = delete;
  CpuMeter& operator=(const CpuMeter&) = delete;
  ~CpuMeter();

  /// The calling thread's CPU time outside all meters.
  static Clock::duration unmetered_time();

 private:
  CpuAccount* account_;
  Clock::duration began_;
};

}  // namespace cgmeter
