#include "daemon/commands/own_monitor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace cgmeter {

void add_monitor_flags(CommandLine& command_line) {
  command_line.add_settings([](const Option& option) {
    return std::ranges::any_of(
        std::array{"path.rootfs", "path.procfs", "path.sysfs", "path.cgroupfs", "cgroup.include",
                   "cgroup.exclude", "cgroup.containers-only", "cgroup.prefixes",
                   "cgroup.max-tracked", "runtime.docker-root", "runtime.containerd-state",
                   "contention.neighbors", "contention.max-workloads", "perf.cpus", "perf.backend",
                   "log.level", "log.format"},
        [&](const char* name) { return option.name == name; });
  });
}

Settings load_monitor_settings(Flags flags, const std::string& url_flag) {
  for (const auto& each : flags.assignments) {
    if (!url_flag.empty() && !each.option.starts_with("log."))
      throw BadInput(fmt::format("--{} doesn't go with {}", each.option, url_flag),
                     "the daemon's own settings apply");
  }
  flags.implied.push_back({"log.level", "warn", "the command"});
  Settings settings = load_settings(flags);
  settings.collectors = {"blocking", "contention", "cpu",  "diskio", "limits",  "memory",
                         "oom",      "peaks",      "perf", "pids",   "pressure"};
  settings.analysis_only.clear();
  settings.metrics = {};  // a config file's filters are for the daemon's clients
  settings.perf.events = settings.perf.cadvisor_file = "";
  settings.perf.groups = {"ipc", "topdown"};
  settings.perf.extras = {};
  settings.perf.window = {};  // no gauge is read, so keep no earlier readings for the gauges
  return settings;
}

std::optional<Error> hint_without_root(std::string_view command) {
  if (::geteuid() == 0) return std::nullopt;
  return Error{0, "Without root much can't be seen",
               fmt::format("ask a running daemon with cgmeter {} --url localhost:8080", command)};
}

}  // namespace cgmeter
