#include "daemon/stat/options.h"

#include <fcntl.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "config/command_line.h"
#include "config/event_list.h"
#include "config/values.h"
#include "daemon/stat/perf_words.h"

namespace cgmeter {
namespace {

bool is_offered_to_stat(const Option& option) {
  return !option.name.starts_with("web.") && !option.name.starts_with("metrics.") &&
         !option.name.starts_with("collector.") && !option.name.starts_with("contention.") &&
         !option.name.starts_with("peaks.") && option.name != "cgroup.linger" &&
         option.name != "perf.extra" && option.name != "path.machine-id" &&
         option.name != "runtime.all-labels" && option.name != "runtime.labels" &&
         option.name != "runtime.env";
}

bool is_selection_flag(const Assignment& given) {
  constexpr auto kFilters =
      std::to_array<std::string_view>({"cgroup.include", "cgroup.exclude", "cgroup.containers-only",
                                       "cgroup.prefixes", "cgroup.root"});
  return std::ranges::count(kFilters, given.option) > 0;
}

std::string checked_separator(const std::string& text) {
  if (text == "\\t") return "\t";  // as in perf
  if (text.empty() || text.find_first_of("\"\r\n") != std::string::npos) {
    throw BadInput("the separator can't be empty, or hold a quote or a line break");
  }
  return text;
}

std::chrono::nanoseconds positive_duration(const std::string& text, std::string_view bare_unit) {
  const std::chrono::nanoseconds duration = parse_duration(text, bare_unit);
  if (duration < std::chrono::milliseconds(1)) throw BadInput("it must be at least 1ms");
  return duration;
}

class StatParser {
 public:
  StatParser() {
    add_what_to_count();
    add_selectors();
    add_durations();
    add_runs();
    add_formats();
    add_aggregation("-A,--no-aggr", "cpu", "CPU");
    add_aggregation("--per-core", "core", "core");
    add_aggregation("--per-die", "die", "die");
    add_aggregation("--per-socket", "socket", "socket");
    add_aggregation("--per-node", "node", "NUMA node");
    add_what_perf_needs_flags_for();
    command_line_.add_settings(is_offered_to_stat);
    refuse_perf_flags(command_line_);
    command_line_.set_footer(
        "cgmeter stat [OPTIONS] [--] COMMAND runs the command in a cgroup of its own, reports on "
        "that unless a flag selects others, and passes on its exit status.\n"
        "With no command and no limit it counts until Ctrl-C.");
  }

  std::optional<StatOptions> parse(const std::vector<std::string>& arguments) {
    const auto command =
        arguments.begin() + static_cast<std::ptrdiff_t>(command_line_.find_command(arguments));
    auto flags = command_line_.parse({arguments.begin(), command});
    if (!flags) return std::nullopt;
    if (command != arguments.end()) {
      if (*command == "record" || *command == "report")
        throw BadInput("there is no `stat " + *command + "`", "save the counts with -j -o FILE");
      options_.command.assign(command + (*command == "--" ? 1 : 0), arguments.end());
      if (options_.command.empty()) throw BadInput("no command after --");
    }
    options_.selects |= std::ranges::any_of(flags->assignments, is_selection_flag);
    check_combinations();

    constexpr std::array kLevels{"warn", "info", "debug"};
    flags->implied.push_back({"log.level",
                              kLevels.at(static_cast<size_t>(std::clamp(options_.verbosity, 0, 2))),
                              "stat"});
    located("-e", [&] { take_tool_events(); });
    extend_list(*flags, "perf.events", "-e", events_);
    extend_list(*flags, "perf.groups", "-g", groups_);
    if (aggregation_) flags->assignments.push_back(*aggregation_);
    flags->assignments.insert(flags->assignments.end(), assignments_.begin(), assignments_.end());
    options_.settings = load_settings(*flags);
    options_.settings.metrics = {};  // a config file's filters are for the daemon's clients

    PerfSettings& perf = options_.settings.perf;
    for (const std::string& metric : metrics_) {
      const std::string group =
          located("-M", [&] { return group_with_metric(metric, perf.groups_dir); });
      if (std::ranges::count(perf.groups, group) == 0) perf.groups.push_back(group);
    }
    perf.optional_events = detailed_events(detail_, perf.events.empty());
    const bool names_none =
        perf.events.empty() && perf.groups.empty() && perf.cadvisor_file.empty() && detail_ == 0;
    if (names_none && !options_.tool_events.empty()) options_.counts_events = false;
    return options_;
  }

 private:
  void check_combinations() const {
    if (options_.interval_count && !options_.interval) throw BadInput("--interval-count needs -I");
    if (options_.append && options_.output.empty() && !options_.output_fd)
      throw BadInput("--append needs -o");
    if (options_.output_fd && !options_.output.empty())
      throw BadInput("-o and --log-fd exclude each other");
    if (options_.runs > 1 && options_.command.empty()) throw BadInput("-r needs a command");
    if (options_.runs > 1 && options_.interval) throw BadInput("-r and -I exclude each other");
    if (options_.run_table && options_.runs == 1) throw BadInput("--table needs -r");
    const bool names_any = !options_.cgroups.empty() || !options_.cgroup_patterns.empty() ||
                           !options_.containers.empty() || !options_.pods.empty();
    if (options_.wait && !names_any)
      throw BadInput("--wait needs --container, --pod, -G or --for-each-cgroup");
  }

  void take_tool_events() {
    const std::string all = join(std::exchange(events_, {}), ",");
    for (const std::string_view event : split_events(all)) {
      if (std::ranges::count(kToolEvents, event) > 0) {
        options_.tool_events.push_back({std::string(event)});
        continue;
      }
      events_.emplace_back(event);
      for (ToolEvent& earlier : options_.tool_events) {
        if (earlier.before.empty())
          earlier.before = parse_event_list(event).front().events.front().name;
      }
    }
    if (!all.empty() && events_.empty() && options_.tool_events.empty())
      throw BadInput("there is no event between the commas");
  }

  static void extend_list(Flags& flags, const std::string& option, const std::string& flag,
                          std::vector<std::string> values) {
    if (values.empty()) return;
    for (const Assignment& given : flags.assignments) {
      if (given.option == option) values.push_back(given.value);
    }
    flags.assignments.push_back({option, join(values, ","), flag});
  }

  static std::function<void(const std::string&)> appender(std::vector<std::string>& list) {
    return [&list](const std::string& value) {
      if (trim(value).empty()) throw BadInput("the value is empty");
      list.push_back(value);
    };
  }

  void add_selector(const std::string& flag, const std::string& placeholder,
                    const std::string& help, std::vector<std::string>& list) {
    command_line_.add_value(flag, placeholder, help, [this, &list](const std::string& value) {
      const std::vector<std::string> names = split_list(value);
      if (names.empty()) throw BadInput("the value is empty");
      list.insert(list.end(), names.begin(), names.end());
      options_.selects = true;
    });
  }

  void add_what_to_count() {
    command_line_.begin_group("What to count");
    command_line_.add_value("-e,--event", "EVENTS", "Events, as perf -e", appender(events_));
    command_line_.add_value("-g,--group", "GROUPS", "Named groups, such as ipc,cache",
                            appender(groups_));
    command_line_.add_value("-M,--metrics", "METRICS",
                            "The groups that have these, also by perf's names",
                            [this](const std::string& value) {
                              std::ranges::copy(split_list(value), std::back_inserter(metrics_));
                            });
    command_line_.add_switch("--topdown", "As -g topdown",
                             [this] { metrics_.emplace_back("topdown"); });
    command_line_.add_counter("-d,--detailed", "More events of the caches; up to three times",
                              detail_);
    command_line_.add_switch("-n,--null", "No events, only the times",
                             [this] { options_.counts_events = false; });
    command_line_.add_value("-C,--cpu", "CPUS", "Only on these CPUs; as in perf, it implies -a",
                            [this](const std::string& value) {
                              assignments_.push_back({"perf.cpus", value, "-C"});
                              options_.selects = true;
                            });
    command_line_.add_switch("--bpf-counters", "As --perf.backend=bpf", [this] {
      assignments_.push_back({"perf.backend", "bpf", "--bpf-counters"});
    });
  }

  void add_selectors() {
    command_line_.begin_group("Which workloads");
    add_selector("-G,--cgroup", "PATHS", "These cgroups, each with every event", options_.cgroups);
    add_selector("--for-each-cgroup", "PATHS", "The same, or regular expressions as in perf",
                 options_.cgroup_patterns);
    add_selector("--container", "NAMES",
                 "Containers, or any other name that `why` takes; * and ? work",
                 options_.containers);
    add_selector("--pod", "NAMES", "Pods, as POD or NAMESPACE/POD; * and ? work", options_.pods);
    command_line_.add_switch("--wait",
                             "Wait for those that don't exist yet, and stop when all have ended",
                             [this] { options_.wait = true; });
    command_line_.add_switch("-a,--all-cpus", "Every cgroup, even with a command",
                             [this] { options_.selects = true; });
  }

  void add_aggregation(const std::string& flags, const std::string& level,
                       const std::string& what) {
    const std::string flag = split_list(flags).front();
    command_line_.add_switch(flags, "A row for each " + what, [this, flag, level] {
      if (aggregation_)
        throw BadInput(aggregation_->place + " and " + flag + " exclude each other");
      aggregation_ = Assignment{"perf.aggregate", level, flag};
    });
  }

  void add_durations() {
    command_line_.begin_group("How long");
    command_line_.add_value(
        "--duration", "TIME", "Stop after this long, such as 500ms or 1m; a bare number is seconds",
        [this](const std::string& value) { options_.timeout = positive_duration(value, "s"); });
    command_line_.add_value(
        "--timeout", "TIME", "The same, but a bare number is milliseconds, as in perf",
        [this](const std::string& value) { options_.timeout = positive_duration(value, "ms"); });
    command_line_.add_value(
        "-I,--interval-print", "TIME",
        "Print the counts at this interval; a bare number is milliseconds",
        [this](const std::string& value) { options_.interval = positive_duration(value, "ms"); });
    command_line_.add_value("--interval-count", "N", "Stop after N intervals",
                            [this](const std::string& value) {
                              options_.interval_count = parse_count(value, 1, UINT32_MAX);
                            });
    command_line_.add_value(
        "-D,--delay", "TIME", "Start counting after this long; a bare number is milliseconds",
        [this](const std::string& value) { options_.delay = parse_duration(value, "ms"); });
    command_line_.add_switch("--summary", "With -I, end with the totals, as Ctrl-C does",
                             [this] { options_.summary = true; });
  }

  void add_runs() {
    command_line_.begin_group("Running a command");
    command_line_.add_value("-r,--repeat", "N",
                            "The mean and spread of N runs; 0 runs until Ctrl-C",
                            [this](const std::string& value) {
                              options_.runs = parse_count(value, 0, UINT32_MAX);
                              if (options_.runs == 0) options_.runs = UINT64_MAX;
                            });
    command_line_.add_switch("--table", "With -r, list each run's wall time",
                             [this] { options_.run_table = true; });
    command_line_.add_value("--pre", "COMMAND", "A shell command before each run",
                            [this](const std::string& value) { options_.pre = value; });
    command_line_.add_value("--post", "COMMAND", "A shell command after each run",
                            [this](const std::string& value) { options_.post = value; });
    command_line_.add_switch("-S,--sync", "Call sync() before each run",
                             [this] { options_.sync = true; });
  }

  void add_what_perf_needs_flags_for() {
    command_line_.begin_group("Accepted for perf's sake");
    command_line_.add_switch("-B,--big-num,--scale,--hybrid-merge", "Always on", [] {});
    command_line_.add_value("--td-level", "N", "No effect: --topdown has every level that it can",
                            [](const std::string& value) { parse_count(value, 0, 2); });
  }

  static int writable_descriptor(const std::string& value) {
    const auto fd = static_cast<int>(parse_count(value, 0, INT32_MAX));
    const int status = ::fcntl(fd, F_GETFL);
    if (status < 0 || (status & O_ACCMODE) == O_RDONLY)
      throw BadInput(value + " is not open for writing");
    return fd;
  }

  void choose_format(StatFormat format) {
    if (options_.format != StatFormat::table && options_.format != format) {
      throw BadInput("-x and -j exclude each other");
    }
    options_.format = format;
  }

  void add_formats() {
    command_line_.begin_group("Output");
    command_line_.add_value("-x,--field-separator", "SEP", "CSV, in perf's columns",
                            [this](const std::string& value) {
                              choose_format(StatFormat::csv);
                              options_.separator = checked_separator(value);
                            });
    command_line_.add_switch("-j,--json-output", "A JSON object on each line, with perf's keys",
                             [this] { choose_format(StatFormat::json); });
    command_line_.add_switch("--times", "Add the table's split of wall time to CSV and JSON",
                             [this] { options_.time_rows = true; });
    command_line_.add_value("-o,--output", "FILE", "Write there, not to stdout",
                            [this](const std::string& value) {
                              if (value.empty()) throw BadInput("the value is empty");
                              options_.output = value;
                            });
    command_line_.add_switch("--append", "Keep what the file of -o holds",
                             [this] { options_.append = true; });
    command_line_.add_value(
        "--log-fd", "FD", "Write to that descriptor",
        [this](const std::string& value) { options_.output_fd = writable_descriptor(value); });
    command_line_.add_switch("--metric-only", "Only ratios and formulas",
                             [this] { options_.metric_only = true; });
    command_line_.add_switch("--no-big-num", "No commas in the table's numbers",
                             [this] { options_.big_numbers = false; });
    command_line_.add_counter("-v,--verbose", "Log how it counts; twice, everything",
                              options_.verbosity);
  }

  CommandLine command_line_{"cgmeter stat",
                            "Counts events for each cgroup, as perf stat -a --for-each-cgroup "
                            "does, with the containers' names."};
  StatOptions options_;
  std::vector<std::string> events_;
  std::vector<std::string> groups_;
  std::vector<std::string> metrics_;
  int detail_ = 0;
  std::vector<Assignment> assignments_;
  std::optional<Assignment> aggregation_;
};

}  // namespace

std::optional<StatOptions> parse_stat_options(const std::vector<std::string>& arguments) {
  return StatParser().parse(arguments);
}

}  // namespace cgmeter
