#pragma once

#include <map>
#include <memory>
#include <vector>

#include "metrics/reading.h"

namespace prometheus {
class Registry;
}

namespace cgmeter {

/// One sample about the machine or the daemon.
struct MachineSample {
  const Family* family;
  LabelSet labels;
  double value;
};

void add_machine_samples(const std::vector<MachineSample>& samples, Reading& reading);

/// A prometheus-cpp registry for the families that describe the machine or the daemon.
class MachineMetrics {
 public:
  MachineMetrics();
  ~MachineMetrics();

  /// Adds `value` to the series, which starts at 0.
  template <typename Number>
  void add(const Family& family, Number value, const LabelSet& labels = {}) {
    increment(family, static_cast<double>(value), labels);
  }
  std::vector<MachineSample> collect() const;

 private:
  void increment(const Family& family, double value, const LabelSet& labels);

  std::unique_ptr<prometheus::Registry> registry_;
  std::map<std::string_view, const Family*> families_;  // by name
};

}  // namespace cgmeter
