#include "collectors/perf/names/tracepoints.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/mount_parse.h"
#include "collectors/kernel/proc_files.h"
#include "collectors/perf/names/encoding.h"
#include "collectors/perf/names/vendor_events.h"

namespace cgmeter {
namespace {

std::vector<std::string> tracefs_candidates(const Paths& paths) {
  std::vector<std::string> candidates{join_path(paths.sysfs, "kernel/tracing")};
  const auto add_mounts = [&](std::string_view file, const std::string& root) {
    const auto text = read_file(join_path(paths.procfs, file), kMaxProcFileBytes).or_absent();
    for (const std::string& point : parse_mount_points(text.value_or(""), "tracefs")) {
      candidates.push_back(join_path(root, point));
    }
  };
  add_mounts("self/mountinfo", is_procfs(paths.procfs) ? "/" : paths.rootfs);
  add_mounts("1/mountinfo", paths.rootfs);
  // Try debugfs last, because looking up this path makes the kernel automount tracefs there.
  candidates.push_back(join_path(paths.sysfs, "kernel/debug/tracing"));
  return candidates;
}

Result<std::string> find_tracefs_events(const Paths& paths) {
  std::optional<Error> unreadable;
  for (const std::string& candidate : tracefs_candidates(paths)) {
    const std::string events = join_path(candidate, "events");
    const auto listing = list_directory(events);
    if (listing) return events;
    const int error = listing.error().code;
    if (is_shortage(error)) throw Failure(listing.error());
    if (error == ENOENT || error == ENOTDIR || unreadable) continue;
    unreadable = system_error(error, "can't read tracefs at " + candidate,
                              "run as root, or with CAP_DAC_READ_SEARCH");
  }
  return unreadable.value_or(
      Error{ENOENT, "tracefs is not mounted at " + join_path(paths.sysfs, "kernel/tracing"),
            "On the host, run `mount -t tracefs tracefs /sys/kernel/tracing` and reload. A "
            "container needs the host's /sys with the mounts below it, and may need a restart"});
}

std::vector<std::string> subdirectories(const std::string& path) {
  return list_directory(path, Entries::directories)
      .or_absent()
      .value_or(std::vector<std::string>());
}

/// Whether the event has a tracepoint's form: "subsystem:name", with the subsystem in lower case.
bool may_be_tracepoint(const EventSpec& event) {
  const std::string_view subsystem = split_once(event.symbol, ':').first;
  return event.pmu.empty() && std::ranges::count(event.symbol, ':') == 1 &&
         subsystem == to_lower(subsystem) && subsystem.find('.') == std::string_view::npos;
}

}  // namespace

std::vector<EventSpec> Tracepoints::expand(const EventSpec& event) {
  const bool pattern = is_pattern(event.symbol);
  const auto [subsystem, rest] = split_once(event.symbol, ':');
  const std::string_view name = split_once(rest, ':').first;
  const std::string_view excess = split_once(rest, ':').second;
  if (name.empty() || !event.pmu.empty()) {
    if (!pattern) return {event};
    throw BadInput(
        fmt::format("event '{}': only tracepoints can be named by a pattern", event.name),
        "write it as in 'block:*'");
  }
  const std::string wanted = fmt::format("{}:{}", subsystem, name);
  std::vector<std::string> names = names_in(std::string(subsystem));
  std::erase_if(names, [&](const std::string& each) { return !matches_pattern(wanted, each); });
  std::vector<EventSpec> found = with_numbers(names);
  if (found.empty() && !pattern) return {event};
  // The parser has already removed the valid modifiers from the end, so anything that remains after
  // "subsystem:name" contains an invalid modifier.
  located(fmt::format("event '{}'", event.name), [&] {
    for (const std::string& part : split_list(excess, ':')) expect_modifiers(part);
  });
  if (found.empty()) {
    const Error why = why_not_found(wanted);
    throw HostLacks(why.message, why.remedy);
  }
  for (EventSpec& each : found) {
    each.name = pattern ? each.name + event.name.substr(event.symbol.size()) : event.name;
    each.modes = event.modes;
    each.group_modes = event.group_modes;
  }
  return found;
}

std::optional<Error> Tracepoints::explain_unknown(const EventSpec& event) {
  if (!may_be_tracepoint(event) || is_vendor_event(event.symbol)) return std::nullopt;
  Error why = why_not_found(event.symbol);
  if (!directory()) why.message = "unknown on this host, where " + why.message;
  return why;
}

std::vector<EventSpec> Tracepoints::matching(const std::string& pattern) {
  std::vector<std::string> names = names_in("*");
  std::erase_if(names, [&](const std::string& name) { return !matches_pattern(pattern, name); });
  return with_numbers(names);
}

std::optional<Error> Tracepoints::unavailable() {
  return directory() ? std::nullopt : std::optional(directory().error());
}

const Result<std::string>& Tracepoints::directory() {
  if (!directory_) directory_ = find_tracefs_events(paths_);
  return *directory_;
}

std::vector<std::string> Tracepoints::names_in(const std::string& subsystems) {
  std::vector<std::string> names;
  if (!directory()) return names;
  for (const std::string& subsystem : subdirectories(*directory())) {
    if (!matches_pattern(subsystems, subsystem)) continue;
    for (const std::string& name : subdirectories(join_path(*directory(), subsystem))) {
      names.push_back(fmt::format("{}:{}", subsystem, name));
    }
  }
  return names;
}

std::vector<EventSpec> Tracepoints::with_numbers(const std::vector<std::string>& names) {
  std::vector<EventSpec> events;
  for (const std::string& name : names) {
    const auto [subsystem, tracepoint] = split_once(name, ':');
    const auto id = read_number(fmt::format("{}/{}/{}/id", *directory(), subsystem, tracepoint));
    if (!id) continue;
    events.push_back({.name = name, .numbers = EventSpec::Numbers{PERF_TYPE_TRACEPOINT, {*id}}});
  }
  return events;
}

Error Tracepoints::why_not_found(const std::string& symbol) {
  if (!directory()) return directory().error();
  const std::vector<std::string> names = names_in("*");
  const auto listed = [&](const std::string& name) { return matches_pattern(symbol, name); };
  if (std::ranges::any_of(names, listed)) {
    return {EACCES, "tracefs gives no ID for it",
            "Run as root or with CAP_DAC_READ_SEARCH. Kernel lockdown hides every ID"};
  }
  const std::string hint = did_you_mean(symbol, names);
  return {ENOENT,
          is_pattern(symbol) ? "matches no tracepoint on this host" : "unknown on this host",
          hint.empty() ? "`cgmeter events` lists what it has" : hint};
}

}  // namespace cgmeter
