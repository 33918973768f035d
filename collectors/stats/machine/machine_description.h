#pragma once

#include <optional>
#include <vector>

#include "config/settings.h"
#include "metrics/machine_metrics.h"

namespace cgmeter {

/// Gathers gauges about the machine.
class MachineFamilies {
 public:
  explicit MachineFamilies(const Settings& settings);

  /// Adds `value` to the series, which also gets the labels that identify the machine.
  void add(const Family& family, uint64_t value, LabelSet labels = {}) {
    labels.add(identity_);
    registry.add(family, value, labels);
  }

  MachineMetrics registry;

 private:
  LabelSet identity_;
};

/// Samples about the machine, which are gathered again only when some `Facts` change that are
/// cheap to read.
template <typename Facts>
class MachineDescription {
 public:
  explicit MachineDescription(const Settings& settings) : settings_(settings) {}

  /// `describe` fills a MachineFamilies. If it throws, the next call tries again.
  template <typename Describe>
  void add_to(Reading& reading, const Facts& facts, Describe&& describe) {
    if (facts_ != facts) {
      MachineFamilies families(settings_);
      describe(families);
      samples_ = families.registry.collect();
      facts_ = facts;
    }
    add_machine_samples(samples_, reading);
  }

 private:
  const Settings& settings_;
  std::optional<Facts> facts_;
  std::vector<MachineSample> samples_;
};

}  // namespace cgmeter
