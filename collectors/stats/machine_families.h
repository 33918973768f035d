#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "config/settings.h"
#include "metrics/family.h"

namespace prometheus {
class Registry;
}

namespace cgmeter {

/// Gauges about the machine, gathered in a prometheus-cpp registry.
class MachineFamilies {
 public:
  using Labels = std::map<std::string, std::string>;

  explicit MachineFamilies(const Settings& settings);
  MachineFamilies(const MachineFamilies&) = delete;
  MachineFamilies& operator=(const MachineFamilies&) = delete;
  ~MachineFamilies();

  /// Adds `value` to the series, which also has the labels that identify the machine.
  void add(const Family& family, uint64_t value, Labels labels = {});
  /// The same, with no labels but these.
  void add_anonymous(const Family& family, uint64_t value, const Labels& labels = {});

  /// For Reading::add_text().
  std::string text() const;

 private:
  Labels identity_;
  std::unique_ptr<prometheus::Registry> registry_;
};

}  // namespace cgmeter
