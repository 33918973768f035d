// What users write.

#include <cmath>

#include "base/text.h"
#include "config/cadvisor_perf_file.h"
#include "config/command_line.h"
#include "config/load.h"
#include "config/named_groups.h"
#include "config/times.h"
#include "config/web_config.h"
#include "tests/fuzz/targets.h"

namespace cgmeter::fuzz {
namespace {

void check_sets(const std::vector<EventSet>& sets) {
  for (const EventSet& set : sets) {
    expect(!set.events.empty(), "a set has events");
    for (const EventSpec& event : set.events) {
      expect(!event.name.empty(), "an event has a name for its label");
      expect(!event.symbol.empty() || !event.terms.empty() || event.numbers.has_value(),
             "an event says what to count");
    }
  }
}

void apply_all(const std::vector<Assignment>& assignments) {
  Settings settings;
  for (const Assignment& given : assignments) {
    const Option* option = find_option(given.option);
    expect(option != nullptr, "an assignment is to an option");
    may_refuse([&] { option->apply(settings, given.value); });
  }
  expect(settings.cgroups.linger.count() >= 0, "a duration is not negative");
}

}  // namespace

void events(std::string_view input) {
  may_refuse([&] { check_sets(parse_event_list(input)); });
}

void formula(std::string_view input) {
  may_refuse([&] {
    const Formula parsed(input);
    for (const double rate : {0.0, 1.0, 1e300}) {
      const auto value = parsed.evaluate([&](const std::string&) { return rate; });
      expect(!value || std::isfinite(*value), "a value is finite");
    }
    const std::string promql = parsed.to_promql([](const std::string& event) { return event; });
    for (const std::string& event : parsed.events()) {
      expect(promql.find(event) != std::string::npos, "the PromQL has every event");
    }
  });
}

/// An argument on each line.
void flags(std::string_view input) {
  may_refuse([&] {
    const WallTime now = std::chrono::system_clock::now();
    expect(parse_past_time(input, now) <= now, "a past time is not in the future");
  });
  std::vector<std::string> arguments;
  for (std::string_view rest = split_once(input, '\0').first; !rest.empty();) {
    arguments.emplace_back(take_line(rest));
  }
  may_refuse([&] {
    // Only the flags that occur: setting up all of them takes far longer than a parse.
    CommandLine command_line("cgmeter", "");
    command_line.add_settings(
        [&](const Option& option) { return input.find(option.name) != std::string_view::npos; });
    command_line.accept_cadvisor_flags();
    if (const auto parsed = command_line.parse(arguments)) {
      apply_all(parsed->implied);
      apply_all(parsed->assignments);
    }
  });
}

void config_file(std::string_view input) {
  may_refuse([&] { apply_all(parse_config_file(input, "config")); });
}

void group_file(std::string_view input) {
  may_refuse([&] {
    for (const NamedGroup::Variant& variant : parse_named_group("group", input).variants) {
      check_sets(variant.events);
      variant.matches_cpu("GenuineIntel-6-55");
    }
  });
}

void perf_file(std::string_view input) {
  may_refuse([&] { check_sets(parse_cadvisor_perf_file(input)); });
}

void web_file(std::string_view input) {
  if (input.find("_file") != std::string_view::npos) return;  // it would read whatever that names
  may_refuse([&] {
    const WebConfig config = parse_web_config(std::string(input), ".");
    for (const auto& [name, hash] : config.users) expect(hash.size() == 60, "a hash is bcrypt's");
    expect(!config.rate_limit || config.rate_limit->interval.count() > 0, "a rate is finite");
    if (!config.tls || config.tls->client_ca.empty()) return;
    expect(config.tls->client_auth != TlsConfig::ClientAuth::none, "a CA comes with a policy");
  });
}

}  // namespace cgmeter::fuzz
