#pragma once

#include <map>
#include <memory>

#include "metrics/reading.h"

namespace prometheus {
class Registry;
}

namespace cgmeter {

/// The daemon's own counters and gauges. A prometheus-cpp registry holds their values for the life
/// of the process: code updates an instrument where something happens, and each reading takes a
/// copy.
class Instruments {
 public:
  Instruments();
  Instruments(const Instruments&) = delete;
  Instruments& operator=(const Instruments&) = delete;
  ~Instruments();

  /// For a counter. The series starts at 0.
  void increment(const Family& family, uint64_t amount = 1, const LabelSet& labels = {});
  /// For a gauge.
  template <typename Number>
  void set(const Family& family, Number value, const LabelSet& labels = {}) {
    set_gauge(family, static_cast<double>(value), labels);
  }
  /// As set(), and removes the family's other series. This is for an info metric, whose label value
  /// can change.
  void set_only(const Family& family, double value, const LabelSet& labels);

  /// A counter's series, by the value of their first label.
  std::map<std::string, uint64_t> counts(const Family& family) const;
  /// Adds every series, as samples of the machine.
  void add_to(Reading& reading) const;

 private:
  void set_gauge(const Family& family, double value, const LabelSet& labels);

  std::unique_ptr<prometheus::Registry> registry_;
  std::map<std::string_view, const Family*> families_;  // by name
};

}  // namespace cgmeter
