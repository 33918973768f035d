// What a name in a formula can be beside an event: min, max, or an earlier metric.

#include <fmt/core.h>

#include <algorithm>

#include "config/named_groups.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace cgmeter {
namespace {

std::optional<double> value_with_names(const Formula& formula) {
  const std::map<std::string, double> rates{{"a", 6}, {"b", 3}, {"min", 5}, {"max", 7}};
  return formula.evaluate([&](const std::string& event) {
    return rates.contains(event) ? std::optional(rates.at(event)) : std::nullopt;
  });
}

/// A group file with the events a and b, and these names and formulas.
std::string file_with_metrics(const std::vector<std::pair<std::string, std::string>>& metrics) {
  std::string list;
  for (const auto& [name, formula] : metrics) {
    list += fmt::format(R"({}{{"name": "{}", "formula": "{}"}})", list.empty() ? "" : ",", name,
                        formula);
  }
  return R"({"variants": [{"events": "a,b", "metrics": [)" + list + "]}]}";
}

Formula last_formula(const std::vector<std::pair<std::string, std::string>>& metrics) {
  return parse_named_group("g", file_with_metrics(metrics)).variants[0].metrics.back().formula;
}

}  // namespace

TEST_CASE("min and max need both of their arguments", "[formula]") {
  const auto value = [](const std::string& text) { return value_with_names(Formula(text)); };
  CHECK(value("min(a, b)") == 3);
  CHECK(value("max (a,b)") == 6);
  CHECK(value("1 + 2 * max(b - a, 0)") == 1);
  CHECK(value("min(4, max(a / 2, b + 2))") == 4);
  CHECK(value("max(min, 1) - min(max, min) + max") == 7);  // events of those names
  CHECK_FALSE(value("max(a, did_not_run)"));
  CHECK_FALSE(value("min(a, b / (a - 6))"));
  // One of these divides by zero, whatever the rates. Neither always does.
  CHECK(value("a / max(a - b, 0)") == 2);
  CHECK_FALSE(value("a / max(b - a, 0)"));
}

TEST_CASE("a bad min or max is refused with its cause", "[formula]") {
  CHECK_THROWS_WITH(Formula("min(a)"), test::has_text("expected ','"));
  CHECK_THROWS_WITH(Formula("min(a, b, 1)"), test::has_text("expected ')'"));
  CHECK_THROWS_WITH(Formula("abs(a)"), test::has_text("'abs' is not a function"));
  CHECK_THROWS_WITH(Formula("a / min(0, 1)"), test::has_text("neither argument"));
  CHECK_THROWS_WITH(Formula("max(a, 1) / 0"), test::has_text("always divides by zero"));
}

TEST_CASE("a formula can name an earlier metric, unless an event has that name", "[formula]") {
  CHECK(value_with_names(last_formula({{"sum", "a + b"}, {"m", "2 * sum"}})) == 18);
  CHECK(value_with_names(last_formula({{"a", "a + b"}, {"m", "2 * a"}})) == 12);
  CHECK_THROWS_WITH(last_formula({{"m", "later"}, {"later", "a"}}), test::has_text("'later'"));
  CHECK_THROWS_WITH(last_formula({{"m", "m + a"}}), test::has_text("earlier metrics"));
}

TEST_CASE("no formula grows without limit when it is written out", "[formula]") {
  std::string longest = "a";
  while (longest.size() + 2 <= Formula::kMaxBytes) longest += "+a";
  CHECK(value_with_names(Formula(longest)) == 6 * 1024);

  std::string nested = "a";
  std::vector<std::pair<std::string, std::string>> doubling{{"m0", "a"}};
  for (int i = 0; i < 30; ++i) {
    nested = fmt::format("max({}, b)", nested);
    doubling.emplace_back(fmt::format("m{}", i + 1), fmt::format("m{0} + m{0}", i));
  }
  CHECK_THROWS_WITH(Formula(nested), test::has_text("limit of 1024"));
  CHECK_THROWS_WITH(last_formula(doubling), test::has_text("limit of 1024"));
}

TEST_CASE("a stored group keeps a metric's name that a built-in group has too", "[formula]") {
  const test::TempDir directory;
  directory.write("mine.json", file_with_metrics({{"topdown_retiring", "a / b"}}));
  CHECK(load_named_groups(directory.path(), {"mine", "ipc"}).size() == 2);
  const std::vector<NamedGroup> all = load_named_groups(directory.path());
  CHECK(std::ranges::count(all, "mine", &NamedGroup::name) == 1);
  CHECK(std::ranges::count(all, "topdown", &NamedGroup::name) == 0);
  CHECK(all.size() == load_named_groups("").size());
  CHECK_THROWS_WITH(load_named_groups(directory.path(), {"mine", "topdown"}),
                    test::has_text("'mine' and 'topdown' both have a metric"));
}

}  // namespace cgmeter
