#include "config/event_list.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxEventBytes = 256;

/// U and K mean u and k. p, P and S only affect sampling, and are ignored.
constexpr std::string_view kModifiers = "ukhHGIDWepPSUK";
/// The modifiers that change what is counted.
constexpr std::string_view kFilterModifiers = "ukhHGIUK";

/// The offset of the colon that starts the trailing modifiers, as in "cycles:uH" or libpfm's
/// "EVENT:u:k". text.size() if there are no modifiers.
size_t end_of_symbol(std::string_view text) {
  for (size_t colon = text.rfind(':'); colon != std::string_view::npos; colon = text.rfind(':')) {
    const std::string_view part = text.substr(colon + 1);
    if (part.empty() || part.find_first_not_of(kModifiers) != std::string_view::npos) break;
    text = text.substr(0, colon);
  }
  return text.size();
}

void parse_terms(std::string_view text, EventSpec& event) {
  for (const std::string& term : split_list(text)) {
    const auto [key, value] = split_once(term, '=');
    EventSpec::Term parsed{to_lower(trim(key)), std::nullopt};
    if (parsed.key == "name") {
      event.name = trim(value);
      if (event.name.size() > 1 && event.name.front() == '\'' && event.name.back() == '\'') {
        event.name = event.name.substr(1, event.name.size() - 2);
      }
      if (event.name.empty()) throw BadInput("name= is empty");
      continue;
    }
    if (key.size() < term.size()) {
      parsed.value = parse_unsigned_any_base(trim(value));
      if (!parsed.value) throw BadInput(fmt::format("'{}' is not a number", value));
    }
    event.terms.push_back(std::move(parsed));
  }
  if (event.terms.empty()) throw BadInput("no event stands between the slashes");
}

/// Appends the group's filter modifiers to the event's name, unless the event has them already,
/// because the `event` label must say what is counted.
void add_group_modes_to_name(EventSpec& event) {
  std::string added;
  for (const char letter : event.group_modes) {
    if (kFilterModifiers.find(letter) != std::string_view::npos &&
        event.modes.find(letter) == std::string::npos) {
      added += letter;
    }
  }
  if (!added.empty()) event.name += ":" + added;
}

EventSet parse_braces(std::string_view text) {
  const auto [members, suffix] = split_once(text.substr(1), '}');
  if (!suffix.empty() && (suffix.size() == 1 || suffix.front() != ':')) {
    throw BadInput(fmt::format("only a colon and modifiers may follow a group, not '{}'", suffix));
  }
  const std::string_view modes = split_once(suffix, ':').second;
  located(fmt::format("group '{}'", text.substr(0, kMaxEventBytes)),
          [&] { expect_modifiers(modes); });
  EventSet set{{}, true};
  for (const std::string_view member : split_events(members)) {
    EventSpec event = parse_event(member);
    event.group_modes = modes;
    if (event.name == member) add_group_modes_to_name(event);
    set.events.push_back(std::move(event));
  }
  if (set.events.empty()) throw BadInput("a group in braces is empty");
  return set;
}

}  // namespace

std::vector<std::string_view> split_events(std::string_view text) {
  std::vector<std::string_view> pieces;
  bool in_slashes = false;
  bool in_braces = false;
  size_t begin = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/') in_slashes = !in_slashes;
    if (in_slashes) continue;
    if (text[at] == '{' && std::exchange(in_braces, true)) throw BadInput("braces can't be nested");
    if (text[at] == '}' && !std::exchange(in_braces, false)) throw BadInput("'}' without a '{'");
    if (text[at] == ',' && !in_braces) {
      pieces.push_back(trim(text.substr(begin, at - begin)));
      begin = at + 1;
    }
  }
  const std::string_view last = trim(text.substr(begin));
  if (in_slashes) throw BadInput(fmt::format("'{}' lacks its closing '/'", last));
  if (in_braces) throw BadInput(fmt::format("'{}' lacks its closing '}}'", last));
  pieces.push_back(last);
  std::erase(pieces, std::string_view());
  return pieces;
}

std::string EventSet::title() const {
  std::vector<std::string> names;
  names.reserve(events.size());
  for (const EventSpec& event : events) names.push_back(event.name);
  return braced ? "{" + join(names, ",") + "}" : join(names, ",");
}

EventSpec parse_event(std::string_view text) {
  text = trim(text);
  return located(fmt::format("event '{}'", text.substr(0, kMaxEventBytes)), [&] {
    if (text.size() > kMaxEventBytes) {
      throw BadInput(fmt::format("longer than the limit of {} bytes", kMaxEventBytes));
    }
    EventSpec event;
    event.name = text;
    if (text.find('/') != std::string_view::npos) {
      const auto [pmu, rest] = split_once(text, '/');
      const auto [terms, suffix] = split_once(rest, '/');
      if (pmu.empty()) throw BadInput("no PMU stands before the slash");
      event.pmu = to_lower(pmu);
      parse_terms(terms, event);
      event.modes = suffix.starts_with(':') ? suffix.substr(1) : suffix;
      expect_modifiers(event.modes);
    } else {
      event.symbol = text.substr(0, end_of_symbol(text));
      if (event.symbol.empty()) throw BadInput("the name is missing");
      if (printable(event.symbol) != event.symbol) throw BadInput("no event has such characters");
      event.modes = text.substr(std::min(event.symbol.size() + 1, text.size()));
    }
    return event;
  });
}

std::vector<EventSet> parse_event_list(std::string_view text) {
  std::vector<EventSet> sets;
  for (const std::string_view piece : split_events(text)) {
    sets.push_back(piece.starts_with('{') ? parse_braces(piece) : EventSet{{parse_event(piece)}});
  }
  return sets;
}

void expect_modifiers(std::string_view letters) {
  const size_t wrong = letters.find_first_not_of(kModifiers);
  if (wrong == std::string_view::npos) return;
  throw BadInput(fmt::format("unknown modifier '{}'", letters[wrong]),
                 "the modifiers are u, k, h, H, G, I, D, W and e");
}

std::string spelling_key(std::string_view name) {
  std::string key = to_lower(name);
  for (size_t at = end_of_symbol(name); at < name.size(); ++at) {
    if (name[at] == 'H') key[at] = 'H';
  }
  return key;
}

bool is_pattern(std::string_view name) {
  return name.find_first_of("*?[") != std::string_view::npos;
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace cgmeter
