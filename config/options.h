#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace cgmeter {

struct CollectorName {
  std::string_view name;
  bool on_by_default;
  std::string_view cadvisor_name;  ///< in -enable_metrics and -disable_metrics; empty if always on
  std::string_view help;
};

inline constexpr auto kCollectorNames = std::to_array<CollectorName>({
    {"perf", true, "perf_event", "perf events"},
#define CGMETER_COLLECTOR(name, ...) {#name, __VA_ARGS__},
#include "config/collectors.h"
#undef CGMETER_COLLECTOR
    {"contention", true, "", "why workloads wait for a CPU, and behind whom (BPF)"},
    {"blocking", true, "", "time lost to disks, memory and freezers, and to whom (BPF)"},
    {"peaks", true, "", "workloads' peaks of CPU and memory between scrapes (BPF)"},
    {"latency", false, "", "a histogram of single waits for a CPU (BPF)"},
});

/// One setting: the flag --NAME, and the key NAME in the config file.
struct Option {
  enum Kind { text, toggle, number, list, json };

  std::string name;
  Kind kind;
  std::string placeholder;  ///< for --help
  std::string default_value;
  std::string help;
  std::function<void(Settings&, std::string_view)> apply;  ///< throws BadInput
};

const std::vector<Option>& all_options();
/// The heading under which --help lists the option.
std::string_view heading_of(const Option& option);
std::vector<std::string> option_names();
/// Null if no option has that name.
const Option* find_option(std::string_view name);

/// A value that the user gave for an option.
struct Assignment {
  std::string option;
  std::string value;
  std::string place;  ///< for errors: the flag as it was typed, or the file and key
  /// -port and -listen_ip each set half of the address. This is the half to leave unchanged.
  enum Kept { nothing, host, port } kept = nothing;
};

}  // namespace cgmeter
