#include "config/perf_request.h"

#include <fmt/core.h>

#include <map>

#include "base/result.h"
#include "base/text.h"
#include "config/cadvisor_perf_file.h"
#include "config/values.h"

namespace cgmeter {
namespace {

/// Gives all uses of an event the same spelling. Event names are case-insensitive, so two spellings
/// must not become two events. A named group's spelling wins, because the group's formulas and
/// recording rules use it.
void unify_spellings(PerfRequest& request) {
  std::map<std::string, std::string> spellings;
  const auto spelling_of = [&](const EventSpec& event) {
    const bool chosen_by_user = !event.pmu.empty() || event.numbers;
    return chosen_by_user ? event.name
                          : spellings.emplace(spelling_key(event.name), event.name).first->second;
  };
  std::vector<NamedGroup> groups = request.groups;
  std::vector<PerfRequest::List*> lists;
  lists.reserve(request.lists.size());
  for (PerfRequest::List& list : request.lists) lists.push_back(&list);
  for (PerfRequest::Extra& extra : request.extras) {
    groups.insert(groups.end(), extra.groups.begin(), extra.groups.end());
    lists.push_back(&extra.list);
  }
  for (const NamedGroup& group : groups) {
    for (const NamedGroup::Variant& variant : group.variants) {
      for (const EventSet& set : variant.events) {
        for (const EventSpec& event : set.events) spelling_of(event);
      }
    }
  }
  for (PerfRequest::List* list : lists) {
    for (EventSet& set : list->sets) {
      for (EventSpec& event : set.events) event.name = spelling_of(event);
    }
  }
}

}  // namespace

PerfRequest load_perf_request(const PerfSettings& settings) {
  constexpr std::string_view kDefaultEvents =
      "cpu-clock,context-switches,cpu-migrations,page-faults,{cycles,instructions}";
  using Origin = PerfRequest::Origin;

  PerfRequest request;
  if (!settings.events.empty()) {
    request.lists.push_back(
        {Origin::events_flag, "perf.events", parse_event_list(settings.events)});
  }
  if (const std::string& path = settings.cadvisor_file; !path.empty()) {
    const std::string text = read_user_file(path);
    request.lists.push_back({Origin::cadvisor_file, path,
                             located(path, [&] { return parse_cadvisor_perf_file(text); })});
  }
  if (request.lists.empty()) {
    request.lists.push_back(
        {Origin::defaults, "the default events", parse_event_list(kDefaultEvents)});
  }
  if (!settings.optional_events.empty())
    request.lists.push_back({Origin::defaults, "-d", parse_event_list(settings.optional_events)});
  request.groups = load_named_groups(settings.groups_dir, settings.groups);
  for (const ExtraSettings& extra : settings.extras) {
    const std::string place = fmt::format("perf.extra: entry {}", request.extras.size() + 1);
    PerfRequest::Extra& loaded = request.extras.emplace_back();
    loaded.match = extra.match;
    loaded.list = {Origin::events_flag, place, parse_event_list(extra.events)};
    loaded.groups =
        located(place, [&] { return load_named_groups(settings.groups_dir, extra.groups); });
  }
  unify_spellings(request);
  return request;
}

}  // namespace cgmeter
