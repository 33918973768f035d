#include "daemon/page/recent_verdicts.h"

namespace cgmeter {

std::vector<Verdict> RecentVerdicts::judge_latest(const Reading& reading) {
  Vitals latest(reading);
  const auto age = [&](const Vitals& vitals) {
    return latest.monotonic_time - vitals.monotonic_time;
  };
  while (!kept_.empty() &&
         (age(kept_[0]) > kOldest || (kept_.size() > 1 && age(kept_[1]) >= kWindow)))
    kept_.pop_front();
  std::vector<Verdict> verdicts =
      kept_.empty() ? std::vector<Verdict>() : judge(kept_.front(), latest);
  if (kept_.empty() || age(kept_.back()) >= kWindow / 2) kept_.push_back(std::move(latest));
  return verdicts;
}

}  // namespace cgmeter
