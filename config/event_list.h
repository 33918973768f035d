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
  /// perf's modifier letters, with any colons between them: "uH", "u:k". After a vendor's event
  /// name, a part may be a libpfm unit mask instead, as "S" is in L2_LINES_IN:S. That is decided
  /// when the event is resolved for the host's CPU.
  std::string modes;
  std::string group_modes;  ///< the modifiers after the closing brace of the event's group
  bool uncore = false;      ///< listed in the "uncore" section of cAdvisor's perf file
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
/// Splits at the commas that are neither between slashes nor in braces. Throws BadInput.
std::vector<std::string_view> split_events(std::string_view text);

/// Throws BadInput that names the first letter that is not one of perf's modifiers.
void expect_modifiers(std::string_view letters);

/// A key that is equal for all spellings of an event's name. Case matters only in the modifiers h
/// and H.
std::string spelling_key(std::string_view name);

/// Whether the name has wildcards, as "block:*" has. Only tracepoints may be named with wildcards.
bool is_pattern(std::string_view name);

/// Whether `name` matches the shell pattern, ignoring case.
bool matches_pattern(const std::string& pattern, const std::string& name);

}  // namespace cgmeter
