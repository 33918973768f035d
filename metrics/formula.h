#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cgmeter {

/// Arithmetic over events' rates: names, numbers, + - * /, parentheses, min(a, b) and max(a, b).
class Formula {
 public:
  static constexpr size_t kMaxDepth = 32;
  static constexpr size_t kMaxBytes = 2048;
  /// Limits the operands in the generated PromQL, where references to other formulas are expanded,
  /// and the arguments of min and max appear twice.
  static constexpr size_t kMaxOperands = 1024;

  struct Step {
    static constexpr char kMin = '<';
    static constexpr char kMax = '>';

    char operation = 0;  ///< one of + - * /, kMin or kMax; 0 for an operand
    std::string event;   ///< empty for a number
    double number = 0;

    bool operator==(const Step&) const = default;
  };

  /// A name in `others` stands for that formula, and any other name for an event. Throws BadInput.
  explicit Formula(std::string_view text, const std::map<std::string, Formula>& others = {});

  /// Nullopt if an event has no rate, or on a division by zero or an overflow.
  std::optional<double> evaluate(
      const std::function<std::optional<double>(const std::string&)>& rate_of) const;

  /// PromQL that has a value exactly when evaluate() does. `rate_of` gives an instant vector.
  std::string to_promql(const std::function<std::string(const std::string&)>& rate_of) const;

  /// The events that the formula names, in order of first use, without duplicates.
  std::vector<std::string> events() const;

  /// In postfix order.
  const std::vector<Step>& steps() const { return steps_; }

  bool operator==(const Formula&) const = default;

 private:
  friend class FormulaParser;

  std::vector<Step> steps_;
  size_t operands_ = 0;  // counted in the same way as for kMaxOperands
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
