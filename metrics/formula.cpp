#include "metrics/formula.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {

class FormulaParser {
 public:
  FormulaParser(std::string_view text, std::vector<Formula::Step>& steps)
      : rest_(text), steps_(steps) {}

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

  /// Takes the next character if it is one of `any_of`; 0 if not.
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

  void operand(size_t depth) {
    if (take("(") != 0) {
      if (depth == Formula::kMaxDepth) {
        throw BadInput(fmt::format("nested deeper than the limit of {}", Formula::kMaxDepth));
      }
      sum(depth + 1);
      if (take(")") == 0) fail("')'");
    } else if (!rest_.empty() && starts_name(rest_.front())) {
      const auto* end = std::find_if_not(rest_.begin(), rest_.end(), continues_name);
      steps_.push_back({0, std::string(rest_.begin(), end)});
      rest_ = {end, rest_.end()};
    } else {
      double number = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
      if (error != std::errc{} || !std::isfinite(number)) fail("an event, a number or '('");
      steps_.push_back({0, "", number});
      rest_ = {end, rest_.end()};
    }
  }

  std::string_view rest_;
  std::vector<Formula::Step>& steps_;
};

Formula::Formula(std::string_view text) {
  if (text.size() > kMaxBytes) {
    throw BadInput(fmt::format("longer than the limit of {} bytes", kMaxBytes));
  }
  FormulaParser(text, steps_).parse();
  if (events().empty()) throw BadInput("names no event");
  if (!evaluate([](const std::string& event) {
        return 1 + static_cast<double>(std::hash<std::string>()(event) % 1'000'003);
      })) {
    throw BadInput("always divides by zero or overflows");
  }
}

std::optional<double> Formula::evaluate(
    const std::function<std::optional<double>(const std::string&)>& rate_of) const {
  std::vector<double> stack;
  for (const Step& step : steps_) {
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
    if (!std::isfinite(left)) return std::nullopt;
  }
  return stack.back();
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
