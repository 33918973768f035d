#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>

#include "base/result.h"
#include "base/text.h"
#include "collectors/perf/host/kernel.h"
#include "collectors/perf/names/generic_events.h"
#include "config/command_line.h"
#include "config/named_groups.h"
#include "config/values.h"
#include "daemon/commands/commands.h"
#include "metrics/encode/text.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

/// A guess from the event's name: only the host's PMUs could tell for certain.
bool may_be_uncore(const std::string& name, const NamedGroup::Variant& variant) {
  for (const EventSet& set : variant.events) {
    for (const EventSpec& event : set.events) {
      if (event.name != name) continue;
      return event.pmu.empty() ? find_generic_event(event.symbol) == nullptr
                               : !event.pmu.starts_with("cpu");
    }
  }
  return false;
}

/// An event's rate, with no value where a hardware event did not run in the window.
std::string rate_expression(const std::string& event, const NamedGroup::Variant& variant,
                            const std::string& window) {
  const std::string_view name = split_once(event, ':').first;
  std::string matchers = labels_as_text({{"event", event}});
  if (is_clock_event(event)) matchers += R"(,id!="/")";
  const std::string selector = fmt::format("{{{}}}[{}]", matchers, window);
  std::string rate = fmt::format("rate({}{})", kPerfEvents.name, selector);
  const GenericEvent* generic = find_generic_event(name);
  if (generic == nullptr || generic->type != PERF_TYPE_SOFTWARE) {
    rate += fmt::format(" unless rate({}{}) == 0", kPerfRunning.name, selector);
  }
  if (!may_be_uncore(event, variant)) return fmt::format("sum without (event) ({})", rate);
  return fmt::format(
      "(sum without (event) ({0}) or sum without (event, pmu, socket) ("
      "rate({2}{1}) unless max_over_time({3}{1}) == 0))",
      rate, selector, kUncoreEvents.name, kUncoreRatio.name);
}

struct Rule {
  std::string metric;
  std::vector<std::string> alternatives;  // one per variant; a host has the events of only one
};

std::vector<Rule> rules_of(const NamedGroup& group, const std::string& window) {
  std::vector<Rule> rules;
  for (const NamedGroup::Variant& variant : group.variants) {
    for (const GroupMetric& metric : variant.metrics) {
      auto rule = std::ranges::find(rules, metric.name, &Rule::metric);
      if (rule == rules.end()) rule = rules.insert(rule, {metric.name, {}});
      const std::string expression = metric.formula.to_promql(
          [&](const std::string& event) { return rate_expression(event, variant, window); });
      if (std::ranges::count(rule->alternatives, expression) == 0) {
        rule->alternatives.push_back(expression);
      }
    }
  }
  return rules;
}

std::string rule_file(const std::vector<NamedGroup>& groups, const std::string& window) {
  YAML::Emitter out;
  out << YAML::BeginMap << "groups" << YAML::BeginSeq;
  for (const NamedGroup& group : groups) {
    out << YAML::BeginMap << "name"
        << "cgmeter-" + group.name << "rules" << YAML::BeginSeq;
    for (const Rule& rule : rules_of(group, window)) {
      out << YAML::BeginMap;
      out << "record" << fmt::format("container:perf_{}:rate{}", rule.metric, window);
      out << "expr" << YAML::Literal << join(rule.alternatives, "\nor\n");
      out << YAML::EndMap;
    }
    out << YAML::EndSeq << YAML::EndMap;
  }
  out << YAML::EndSeq << YAML::EndMap;
  return out.c_str();
}

std::string checked_window(const std::string& text) {
  const auto count = parse_unsigned(std::string_view(text).substr(0, text.size() - 1));
  if (count.value_or(0) == 0 ||
      std::string_view("smh").find(text.back()) == std::string_view::npos) {
    throw BadInput("'" + text + "' is not a range such as 30s, 5m or 1h");
  }
  parse_duration(text);  // throws if the range is too long
  return text;
}

}  // namespace

int run_rules(const Arguments& arguments) {
  CommandLine command_line(
      "cgmeter rules",
      "Prints the named groups' formulas as Prometheus recording rules: all, or --perf.groups.");
  std::string window = "5m";
  command_line.add_value("--window", "RANGE", "The range of each rate (5m)",
                         [&](const std::string& value) { window = checked_window(value); });
  command_line.add_settings(
      [](const Option& option) { return option.name.starts_with("perf.groups"); });
  const auto flags = command_line.parse(arguments);
  if (!flags) return EXIT_SUCCESS;
  const PerfSettings perf = load_settings(*flags).perf;
  fmt::print("{}\n",
             rule_file(perf.groups.empty() ? load_named_groups(perf.groups_dir)
                                           : load_named_groups(perf.groups_dir, perf.groups),
                       window));
  return EXIT_SUCCESS;
}

}  // namespace cgmeter
