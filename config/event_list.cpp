#include "config/event_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxEventBytes = 256;

bool is_modes(std::string_view text) {
  return !text.empty() && text.find_first_not_of("ukhUK") == std::string_view::npos;
}

/// Splits at the commas that are neither between slashes nor in braces.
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

EventSet parse_braces(std::string_view text) {
  const auto [members, suffix] = split_once(text.substr(1), '}');
  if (!suffix.empty() && !(suffix.starts_with(':') && is_modes(suffix.substr(1)))) {
    throw BadInput(fmt::format("only :u or :k may follow a group, not '{}'", suffix));
  }
  EventSet set{{}, true};
  for (const std::string_view member : split_events(members)) {
    EventSpec event = parse_event(member);
    if (event.modes.empty() && !suffix.empty()) {
      event.modes = to_lower(suffix.substr(1));
      if (event.name == member) event.name += suffix;
    }
    set.events.push_back(std::move(event));
  }
  if (set.events.empty()) throw BadInput("a group in braces is empty");
  return set;
}

}  // namespace

std::string EventSet::title() const {
  std::vector<std::string> names;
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
    std::string modes;
    if (text.find('/') != std::string_view::npos) {
      const auto [pmu, rest] = split_once(text, '/');
      const auto [terms, suffix] = split_once(rest, '/');
      if (pmu.empty()) throw BadInput("no PMU stands before the slash");
      event.pmu = to_lower(pmu);
      parse_terms(terms, event);
      modes = suffix.starts_with(':') ? suffix.substr(1) : suffix;
      if (!modes.empty() && !is_modes(modes)) throw BadInput("only u or k may follow the slash");
    } else {
      std::string_view symbol = text;  // libpfm puts a colon before each mode: EVENT:u:k
      for (size_t colon = symbol.rfind(':');
           colon != std::string_view::npos && is_modes(symbol.substr(colon + 1));
           colon = symbol.rfind(':')) {
        modes += symbol.substr(colon + 1);
        symbol = symbol.substr(0, colon);
      }
      event.symbol = symbol;
      if (event.symbol.empty()) throw BadInput("the name is missing");
    }
    event.modes = to_lower(modes);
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

}  // namespace cgmeter
