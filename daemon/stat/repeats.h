#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/stat/report.h"

namespace cgmeter {

/// Sums the runs of -r. A cgroup that is missing from a run counts as zero in that run.
class Repeats {
 public:
  /// Adds one run. The meter's totals must cover just that run, and `report` must be made from
  /// them.
  void add(const Meter& meter, const StatReport& report);

  uint64_t runs() const { return runs_; }
  double mean_seconds() const {
    return static_cast<double>(seconds_.sum) / static_cast<double>(runs_);
  }
  /// The mean usage per run, except that the memory peak is the highest of all runs.
  Usage mean(const std::string& id) const;
  void add_spreads(StatReport& means) const;

 private:
  struct Moments {
    long double sum = 0;
    long double squares = 0;

    void add(long double value);
    /// See StatRow::spread.
    double spread(uint64_t runs) const;
  };

  uint64_t runs_ = 0;
  Moments seconds_;
  std::map<std::string, Usage> sums_;                                     // by id
  std::map<std::tuple<std::string, size_t, std::string>, Moments> rows_;  // by id, place and event
};

}  // namespace cgmeter
