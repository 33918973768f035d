#pragma once

#include <map>
#include <optional>
#include <vector>

#include "config/settings.h"
#include "metrics/reading.h"

namespace cgmeter {

/// Gathers gauges about the machine.
class MachineFamilies {
 public:
  explicit MachineFamilies(const Settings& settings);

  /// Adds `value` to the series, which also gets the labels that identify the machine.
  void add(const Family& family, uint64_t value, LabelSet labels = {}) {
    labels.add(identity_);
    add_without_identity(family, value, labels);
  }
  void add_without_identity(const Family& family, uint64_t value, const LabelSet& labels = {});
  void add_to(Reading& reading) const;

 private:
  struct Gauge {
    const Family* family;
    LabelSet labels;
    uint64_t value = 0;
  };

  LabelSet identity_;
  std::map<std::pair<std::string_view, std::string>, Gauge> gauges_;  // by name and labels
};

/// Caches samples about the machine. `Facts` are values that are cheap to read, such as the online
/// CPUs. The samples are gathered again only when the facts have changed.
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
      families_ = std::move(families);
      facts_ = facts;
    }
    if (families_) families_->add_to(reading);
  }

 private:
  const Settings& settings_;
  std::optional<Facts> facts_;
  std::optional<MachineFamilies> families_;
};

}  // namespace cgmeter
