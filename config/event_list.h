#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cgmeter {

/// One event as the user wrote it. collectors/perf resolves it for this host.
struct EventSpec {
  struct Term {
    std::string key;
    std::optional<uint64_t> value;  ///< none for a bare word: a sysfs event, or a flag set to 1
  };
  struct Numbers {
    uint32_t type = 0;
    std::array<uint64_t, 3> config{};
  };

  std::string name;    ///< the `event` label
  std::string pmu;     ///< before the slash; empty if there is none
  std::string symbol;  ///< "cycles", "r00c0", "INST_RETIRED:ANY_P"; empty for terms and numbers
  std::vector<Term> terms;
  std::optional<Numbers> numbers;  ///< a custom event of cAdvisor's perf file
  std::string modes;               ///< some of "ukh"; empty for all
  bool uncore = false;             ///< listed as such in cAdvisor's perf file
};

/// Events that are counted together, or one event by itself.
struct EventSet {
  std::vector<EventSpec> events;
  bool braced = false;

  /// "{a,b}" or "a", for messages.
  std::string title() const;
};

inline constexpr size_t kMaxEvents = 64;

/// Parses the syntax of `perf -e`. Throws BadInput.
std::vector<EventSet> parse_event_list(std::string_view text);
EventSpec parse_event(std::string_view text);

}  // namespace cgmeter
