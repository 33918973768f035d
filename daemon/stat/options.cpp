#include "daemon/stat/options.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "config/command_line.h"
#include "config/values.h"

namespace cgmeter {
namespace {

constexpr uint64_t kMaxStatMilliseconds = uint64_t{366} * 24 * 3600 * 1000;

bool is_offered_to_stat(const Option& option) {
  return !option.name.starts_with("web.") && !option.name.starts_with("collector.") &&
         !option.name.starts_with("contention.") && !option.name.starts_with("peaks.") &&
         option.name != "cgroup.linger" && option.name != "perf.extra" &&
         option.name != "path.machine-id" && option.name != "runtime.all-labels" &&
         option.name != "runtime.labels" && option.name != "runtime.env";
}

bool is_selection_flag(const Assignment& given) {
  return given.option.starts_with("cgroup.") && given.option != "cgroup.max-tracked" &&
         given.option != "cgroup.kept-files";
}

std::string checked_separator(const std::string& text) {
  if (text == "\\t") return "\t";  // as in perf
  if (text.empty() || text.find_first_of("\"\r\n") != std::string::npos) {
    throw BadInput("the separator can't be empty, or hold a quote or a line break");
  }
  return text;
}

class StatParser {
 public:
  StatParser() {
    add_what_to_count();
    add_aggregation("-A,--no-aggr", "cpu", "CPU");
    add_aggregation("--per-core", "core", "core");
    add_aggregation("--per-die", "die", "die");
    add_aggregation("--per-socket", "socket", "socket");
    add_aggregation("--per-node", "node", "NUMA node");
    add_durations();
    add_formats();
    command_line_.expect_command_after_dashes();
    command_line_.set_footer(
        "cgmeter stat [OPTIONS] -- COMMAND runs the command in a cgroup of its own, reports on "
        "that unless a flag selects others, and passes on its exit status.\n"
        "With no command and no limit it counts until Ctrl-C.");
  }

  std::optional<StatOptions> parse(const std::vector<std::string>& arguments) {
    const auto dashes = std::ranges::find(arguments, "--");
    auto flags = command_line_.parse({arguments.begin(), dashes});
    if (!flags) return std::nullopt;
    if (dashes != arguments.end()) {
      options_.command.assign(dashes + 1, arguments.end());
      if (options_.command.empty()) throw BadInput("no command after --");
    }
    if (options_.interval_count && !options_.interval) throw BadInput("--interval-count needs -I");
    if (options_.append && options_.output.empty()) throw BadInput("--append needs -o");
    options_.selects |= std::ranges::any_of(flags->assignments, is_selection_flag);

    flags->implied.push_back({"log.level", "warn", "stat"});
    extend_list(*flags, "perf.events", "-e", events_);
    extend_list(*flags, "perf.groups", "-g", groups_);
    if (aggregation_) flags->assignments.push_back(*aggregation_);
    options_.settings = load_settings(*flags);
    return options_;
  }

 private:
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
    command_line_.add_value("-e,--event", "EVENTS", "Events, as perf -e", appender(events_));
    command_line_.add_value("-g,--group", "GROUPS", "Named groups, such as ipc,cache",
                            appender(groups_));
    add_selector("-G,--cgroup,--for-each-cgroup", "PATHS", "These cgroups, each with every event",
                 options_.cgroups);
    add_selector("--container", "NAMES", "Containers by name or ID; * and ? work",
                 options_.containers);
    add_selector("--pod", "NAMES", "Pods, as POD or NAMESPACE/POD; * and ? work", options_.pods);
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
    const auto milliseconds = [](const std::string& value) {
      return std::chrono::milliseconds(parse_count(value, 1, kMaxStatMilliseconds));
    };
    command_line_.add_value(
        "-I,--interval-print", "MS", "Print the counts of every MS milliseconds",
        [=, this](const std::string& value) { options_.interval = milliseconds(value); });
    command_line_.add_value("--interval-count", "N", "Stop after N intervals",
                            [this](const std::string& value) {
                              options_.interval_count = parse_count(value, 1, UINT32_MAX);
                            });
    command_line_.add_value(
        "--timeout", "MS", "Stop after MS milliseconds",
        [=, this](const std::string& value) { options_.timeout = milliseconds(value); });
    command_line_.add_switch("--summary", "With -I, end with the totals, as Ctrl-C does",
                             [this] { options_.summary = true; });
  }

  void choose_format(StatFormat format) {
    if (options_.format != StatFormat::table && options_.format != format) {
      throw BadInput("-x and -j exclude each other");
    }
    options_.format = format;
  }

  void add_formats() {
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
  }

  CommandLine command_line_{"cgmeter stat",
                            "Counts events for each cgroup, as perf stat -a --for-each-cgroup "
                            "does, with the containers' names.",
                            is_offered_to_stat};
  StatOptions options_;
  std::vector<std::string> events_;
  std::vector<std::string> groups_;
  std::optional<Assignment> aggregation_;
};

}  // namespace

std::optional<StatOptions> parse_stat_options(const std::vector<std::string>& arguments) {
  return StatParser().parse(arguments);
}

}  // namespace cgmeter
