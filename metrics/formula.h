#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cgmeter {

/// Arithmetic over events' rates: names, numbers, + - * / and parentheses.
class Formula {
 public:
  static constexpr size_t kMaxDepth = 32;
  static constexpr size_t kMaxBytes = 2048;

  struct Step {
    char operation = 0;  ///< one of + - * /, or 0 for an operand
    std::string event;   ///< empty for a number
    double number = 0;

    bool operator==(const Step&) const = default;
  };

  /// Throws BadInput.
  explicit Formula(std::string_view text);

  /// Nothing if an event has no rate, or on a division by zero.
  std::optional<double> evaluate(
      const std::function<std::optional<double>(const std::string&)>& rate_of) const;

  /// PromQL that has a value exactly when evaluate() does. `rate_of` gives an instant vector.
  std::string to_promql(const std::function<std::string(const std::string&)>& rate_of) const;

  /// The events that it names, in order, each once.
  std::vector<std::string> events() const;

  /// In postfix order.
  const std::vector<Step>& steps() const { return steps_; }

  bool operator==(const Formula&) const = default;

 private:
  std::vector<Step> steps_;
};

/// A formula of a named group.
struct GroupMetric {
  std::string group;
  std::string name;
  Formula formula;
  std::string unit;
  std::string description;
};

}  // namespace cgmeter
