#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "collectors/perf/names/generic_events.h"
#include "collectors/perf/names/resolve.h"
#include "collectors/perf/names/sysfs_events.h"
#include "collectors/perf/names/tracepoints.h"
#include "collectors/perf/names/vendor_events.h"
#include "collectors/perf/plan/grouping.h"
#include "collectors/perf/plan/planner.h"
#include "collectors/perf/plan/refusals.h"
#include "collectors/perf/plan/trial.h"
#include "config/command_line.h"
#include "daemon/commands/commands.h"
#include "daemon/stat/options.h"

namespace cgmeter {
namespace {

/// Prints the named events and groups that can actually be opened on this host.
class EventLister {
 public:
  EventLister(const Settings& settings, std::string_view pattern, std::string_view kind)
      : settings_(settings),
        pattern_(fmt::format("*{}*", pattern)),
        kind_(kind),
        topology_(Topology::read(settings.paths.sysfs).or_throw()),
        trial_(system_perf_kernel(), topology_) {}

  /// Returns how many lines it printed.
  size_t list() {
    if (!trial_.may_count())
      throw Failure(permission_error("no permission to count", settings_.paths));
    for (const GenericEvent& event : generic_events()) {
      list_event(event.name, event.type == PERF_TYPE_SOFTWARE ? "software" : "hardware");
    }
    for (const Pmu& pmu : topology_.pmus) {
      for (const std::string& event : sysfs_event_names(pmu)) {
        list_event(fmt::format("{}/{}/", pmu.name, event),
                   pmu.kind == PmuKind::uncore ? "uncore" : "sysfs");
      }
    }
    for (const std::string& event : vendor_event_names()) list_event(event, "vendor");
    for (const NamedGroup& group : load_named_groups(settings_.perf.groups_dir)) list_group(group);
    for (const std::string_view name : kToolEvents) {
      if (matches(std::string(name), "tool")) print(name, "tool, for stat");
    }
    if (lists("tracepoint")) list_tracepoints();
    return printed_;
  }

 private:
  bool lists(std::string_view kind) const {
    return kind_.empty() || kind_.find(kind) != std::string_view::npos;
  }
  bool matches(const std::string& name, std::string_view kind) const {
    return lists(kind) && matches_pattern(pattern_, name);
  }

  bool opens(const EventSpec& event) {
    std::vector<TriedMember> tried;
    for (const Encoding& encoding : resolve_event(event, topology_)) {
      const CounterGroup alone{encoding.pmu, encoding.kind, {{event.name, encoding}}};
      tried.push_back({alone.members.front(), trial_.open_error(alone)});
    }
    retry_behind_leaders(tried, topology_, trial_);
    return std::ranges::count(tried, 0, &TriedMember::error) > 0;
  }

  void list_event(const std::string& name, std::string_view kind) {
    if (!matches(name, kind)) return;
    try {
      if (opens(parse_event(name))) print(name, kind);
    } catch (const HostLacks& lack) {
      // For example, the event needs a unit mask.
      log::write(log::Level::debug, name + ": " + lack.what());
    } catch (const BadInput& bad) {
      log::write(log::Level::debug, bad.what());
    }
  }

  void list_tracepoints() {
    Tracepoints tracepoints(settings_.paths);
    if (const auto why = tracepoints.unavailable()) {
      const bool wanted = pattern_ == "**" || printed_ == 0;
      if (wanted) log::warn("not listing tracepoints: {}", why->text());
      return;
    }
    for (const EventSpec& event : tracepoints.matching(pattern_)) {
      if (opens(event)) print(event.name, "tracepoint");
    }
  }

  void list_group(const NamedGroup& group) {
    if (!matches(group.name, "group")) return;
    try {
      if (make_plan({{}, {group}}, topology_, settings_.paths, &system_perf_kernel())
              .shortfalls.empty()) {
        print(group.name, "group: " + group.description);
      }
    } catch (const BadInput& bad) {
      log::write(log::Level::warn, bad.what());
    }
  }

  void print(std::string_view name, std::string_view kind) {
    fmt::print("{:<47} {}\n", printable(name), printable(kind));
    ++printed_;
  }

  const Settings& settings_;
  std::string pattern_;
  std::string_view kind_;  // empty for all
  Topology topology_;
  Trial trial_;
  size_t printed_ = 0;
};

/// The categories of `perf list`, and the kinds of events that each category selects.
constexpr auto kListCategories =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"hw", "hardware"},
                                                                  {"hardware", "hardware"},
                                                                  {"cache", "hardware"},
                                                                  {"hwcache", "hardware"},
                                                                  {"sw", "software tool"},
                                                                  {"software", "software tool"},
                                                                  {"tracepoint", "tracepoint"},
                                                                  {"pmu", "sysfs uncore vendor"},
                                                                  {"metric", "group"},
                                                                  {"metricgroup", "group"}});

int list_events(const Arguments& arguments, bool as_perf) {
  CommandLine command_line(as_perf ? "cgmeter list" : "cgmeter events",
                           "Lists the events and groups that this host can count.");
  std::string pattern;
  command_line.add_value(
      "PATTERN", "",
      as_perf ? "As for cgmeter events; or one of hw, sw, cache, tracepoint, pmu and metric"
              : "Only names that hold this, in any case; * and ? work",
      [&](const std::string& value) { pattern = value; });
  command_line.add_settings([](const Option& option) {
    return option.name.starts_with("path.") || option.name.starts_with("log.") ||
           option.name == "perf.groups-dir";
  });
  const auto flags = command_line.parse(arguments);
  if (!flags) return EXIT_SUCCESS;
  const Settings settings = load_settings(*flags);
  log::configure(settings.log_level, settings.log_format);
  const auto* category =
      std::ranges::find(kListCategories, pattern, [](auto& each) { return each.first; });
  const bool is_category = as_perf && category != kListCategories.end();
  if (EventLister(settings, is_category ? "" : pattern, is_category ? category->second : "")
          .list() == 0) {
    throw std::runtime_error("nothing that this host can count matches '" + pattern + "'");
  }
  return EXIT_SUCCESS;
}

}  // namespace

int run_events(const Arguments& arguments) {
  return list_events(arguments, false);
}

int run_list(const Arguments& arguments) {
  return list_events(arguments, true);
}

}  // namespace cgmeter
