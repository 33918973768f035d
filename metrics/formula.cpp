#include "metrics/formula.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {
namespace {

using FormulaStep = Formula::Step;

bool is_min_or_max(const FormulaStep& step) {
  return step.operation == FormulaStep::kMin || step.operation == FormulaStep::kMax;
}

/// Evaluates the postfix `steps`. `choose(operation, left, right)` computes each min and max.
template <typename RateOf, typename Choose>
std::optional<double> run_steps(const std::vector<FormulaStep>& steps, const RateOf& rate_of,
                                const Choose& choose) {
  std::vector<double> stack;
  for (const FormulaStep& step : steps) {
    if (step.operation == 0) {
      const std::optional<double> value = step.event.empty() ? step.number : rate_of(step.event);
      if (!value) return std::nullopt;
      stack.push_back(*value);
      continue;
    }
    const double right = stack.back();
    stack.pop_back();
    double& left = stack.back();
    if (step.operation == '/' && right == 0) return std::nullopt;
    if (step.operation == '+') left += right;
    if (step.operation == '-') left -= right;
    if (step.operation == '*') left *= right;
    if (step.operation == '/') left /= right;
    if (is_min_or_max(step)) left = choose(step.operation, left, right);
    if (!std::isfinite(left)) return std::nullopt;
  }
  return stack.back();
}

/// Evaluates the formula on pseudo-random rates, to detect one that always divides by zero or
/// overflows. Each min and max gives a pseudo-random result too, because a divisor such as `max(a -
/// b, 0)` may be zero for the test rates but not for real rates.
bool can_have_a_value(const std::vector<FormulaStep>& steps) {
  const auto arbitrary = [](const std::string& seed) {
    return 1 + static_cast<double>(std::hash<std::string>()(seed) % 1'000'003);
  };
  const auto choose = [&](char operation, double left, double right) {
    return arbitrary(fmt::format("{} {} {}", left, operation, right));
  };
  return run_steps(steps, arbitrary, choose).has_value();
}

/// The min or max of two operands, which has a value only if both operands do. PromQL's own min and
/// max are aggregations, which would give a value even when one operand is missing.
std::string min_or_max_in_promql(char operation, const std::string& vector,
                                 const std::string& other, bool other_is_vector) {
  const bool is_min = operation == FormulaStep::kMin;
  if (!other_is_vector) {
    return fmt::format("{}({}, {})", is_min ? "clamp_max" : "clamp_min", vector, other);
  }
  return fmt::format("(({0} {2} {1}) or ({1} and {0}))", vector, other, is_min ? '<' : '>');
}

}  // namespace

class FormulaParser {
 public:
  FormulaParser(std::string_view text, const std::map<std::string, Formula>& others,
                Formula& formula)
      : rest_(text), others_(others), steps_(formula.steps_), operands_(formula.operands_) {}

  void parse() {
    sum(0);
    if (!trim(rest_).empty()) fail("an operator");
  }

 private:
  static bool starts_name(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  }
  static bool continues_name(char c) {
    return starts_name(c) || (c >= '0' && c <= '9') || c == '-' || c == '.' || c == ':';
  }

  /// Consumes and returns the next character if it is in `any_of`. Otherwise returns 0.
  char take(std::string_view any_of) {
    rest_ = trim(rest_);
    if (rest_.empty() || any_of.find(rest_.front()) == std::string_view::npos) return 0;
    const char taken = rest_.front();
    rest_.remove_prefix(1);
    return taken;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw BadInput(rest_.empty()
                       ? fmt::format("expected {} at the end", expected)
                       : fmt::format("expected {} at '{}'", expected, rest_.substr(0, 20)));
  }

  void sum(size_t depth) {
    product(depth);
    while (const char operation = take("+-")) {
      product(depth);
      steps_.push_back({operation});
    }
  }

  void product(size_t depth) {
    operand(depth);
    while (const char operation = take("*/")) {
      operand(depth);
      steps_.push_back({operation});
    }
  }

  /// Parses a sum inside parentheses, and then the character `end`.
  void enclosed(size_t depth, std::string_view end) {
    if (depth == Formula::kMaxDepth) {
      throw BadInput(fmt::format("nested deeper than the limit of {}", Formula::kMaxDepth));
    }
    sum(depth + 1);
    if (take(end) == 0) fail(fmt::format("'{}'", end));
  }

  void count_operands(size_t more) {
    operands_ += more;
    if (operands_ <= Formula::kMaxOperands) return;
    throw BadInput(fmt::format("more operands than the limit of {}", Formula::kMaxOperands),
                   "each min or max doubles those inside it, and a metric brings all of its own");
  }

  /// Parses the arguments and the closing parenthesis, after `function(` has been consumed.
  void call(const std::string& function, size_t depth) {
    if (function != "min" && function != "max") {
      throw BadInput(fmt::format("'{}' is not a function", function), "there are min and max");
    }
    const size_t first_step = steps_.size();
    const size_t operands_before = operands_;
    enclosed(depth, ",");
    enclosed(depth, ")");
    const auto arguments = std::span(steps_).subspan(first_step);
    if (std::ranges::all_of(arguments, &std::string::empty, &FormulaStep::event)) {
      throw BadInput(fmt::format("neither argument of {} names an event", function));
    }
    count_operands(operands_ - operands_before);
    steps_.push_back({function == "min" ? FormulaStep::kMin : FormulaStep::kMax});
  }

  void named(const std::string& name, size_t depth) {
    if (take("(") != 0) {
      call(name, depth);
    } else if (const auto other = others_.find(name); other != others_.end()) {
      count_operands(other->second.operands_);
      steps_.insert(steps_.end(), other->second.steps_.begin(), other->second.steps_.end());
    } else {
      count_operands(1);
      steps_.push_back({0, name});
    }
  }

  void operand(size_t depth) {
    if (take("(") != 0) {
      enclosed(depth, ")");
    } else if (!rest_.empty() && starts_name(rest_.front())) {
      const auto* end = std::find_if_not(rest_.begin(), rest_.end(), continues_name);
      const std::string name(rest_.begin(), end);
      rest_ = {end, rest_.end()};
      named(name, depth);
    } else {
      double number = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
      if (error != std::errc{} || !std::isfinite(number)) fail("an event, a number or '('");
      count_operands(1);
      steps_.push_back({0, "", number});
      rest_ = {end, rest_.end()};
    }
  }

  std::string_view rest_;
  const std::map<std::string, Formula>& others_;
  std::vector<Formula::Step>& steps_;
  size_t& operands_;
};

Formula::Formula(std::string_view text, const std::map<std::string, Formula>& others) {
  if (text.size() > kMaxBytes) {
    throw BadInput(fmt::format("longer than the limit of {} bytes", kMaxBytes));
  }
  FormulaParser(text, others, *this).parse();
  if (events().empty()) throw BadInput("names no event");
  if (!can_have_a_value(steps_)) throw BadInput("always divides by zero or overflows");
}

std::optional<double> Formula::evaluate(
    const std::function<std::optional<double>(const std::string&)>& rate_of) const {
  return run_steps(steps_, rate_of, [](char operation, double left, double right) {
    return operation == Step::kMin ? std::min(left, right) : std::max(left, right);
  });
}

std::string Formula::to_promql(
    const std::function<std::string(const std::string&)>& rate_of) const {
  struct Expression {
    std::string text;
    bool is_vector;
  };
  std::vector<Expression> stack;
  for (const Step& step : steps_) {
    if (step.operation == 0) {
      const bool is_event = !step.event.empty();
      stack.push_back({is_event ? rate_of(step.event) : fmt::format("{}", step.number), is_event});
      continue;
    }
    Expression right = std::move(stack.back());
    stack.pop_back();
    if (is_min_or_max(step)) {
      Expression& left = stack.back();
      if (!left.is_vector) std::swap(left, right);
      left.text = min_or_max_in_promql(step.operation, left.text, right.text, right.is_vector);
      continue;
    }
    if (step.operation == '/' && right.is_vector) right.text = "(" + right.text + " != 0)";
    stack.back() = {fmt::format("({} {} {})", stack.back().text, step.operation, right.text),
                    stack.back().is_vector || right.is_vector};
  }
  return stack.back().text;
}

std::vector<std::string> Formula::events() const {
  std::vector<std::string> names;
  for (const Step& step : steps_) {
    if (!step.event.empty() && std::find(names.begin(), names.end(), step.event) == names.end()) {
      names.push_back(step.event);
    }
  }
  return names;
}

}  // namespace cgmeter
