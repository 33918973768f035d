// CSV and JSON, in the columns and keys of perf 6.1.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "daemon/stat/report.h"

namespace cgmeter {
namespace {

/// One line of output: a row with its cgroup, place and unit.
struct PerfLine {
  const StatBlock* block;
  StatPlace place;
  StatRow row;
  std::string_view unit;
};

bool counts_cpus(Aggregation aggregation) {
  return aggregation != Aggregation::total && aggregation != Aggregation::cpu;
}

std::vector<PerfLine> perf_lines(const StatReport& report, bool time_rows) {
  std::vector<PerfLine> lines;
  for (const StatBlock& block : report.blocks) {
    for (const StatRow& row : block.rows) {
      lines.push_back({&block, report.places.at(row.place), row, row.unit()});
    }
  }
  if (counts_cpus(report.aggregation)) {  // perf groups the lines by place
    std::ranges::stable_sort(lines, {}, [](const PerfLine& line) { return line.row.place; });
  }
  if (!time_rows) return lines;

  StatPlace everywhere{"all"};
  for (const StatPlace& place : report.places) everywhere.cpus += place.cpus;
  for (const StatBlock& block : report.blocks) {
    const auto wall = static_cast<uint64_t>(block.timed_seconds * 1e9);
    for (const StatTime& time : block.times) {
      StatRow row{.kind = StatRow::not_counted, .event = time.event};
      if (time.nanoseconds && wall > 0) {
        row.kind = StatRow::counted;
        row.count = {*time.nanoseconds, wall, wall};
        row.metric = {100 * static_cast<double>(*time.nanoseconds) / static_cast<double>(wall),
                      "of wall time", true};
      }
      lines.push_back({&block, everywhere, row, "ns"});
    }
  }
  return lines;
}

std::string perf_value(const StatRow& row, bool json) {
  if (row.kind == StatRow::not_counted) return "<not counted>";
  if (row.kind == StatRow::not_supported) return "<not supported>";
  if (row.is_clock)
    return fmt::format("{:.{}f}", static_cast<double>(row.count.value) / 1e6, json ? 6 : 2);
  return fmt::format("{}{}", row.count.value, json ? ".000000" : "");  // exact, also above 2^53
}

/// perf reports 100% for an event that was never enabled.
double perf_percent(const Count& count) {
  return count.enabled == 0 ? 100 : 100 * measured_share(count);
}

/// Escapes a name that a user or runtime chose. Spreadsheets evaluate a cell that starts like a
/// formula, even if it is quoted; a leading apostrophe makes it plain text.
std::string spreadsheet_safe(std::string_view name) {
  std::string text = printable(name);
  const size_t first = text.find_first_not_of(' ');
  const bool formula =
      first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos;
  return formula ? "'" + text : text;
}

/// Quotes a field that contains any character of the separator: part of a multi-character separator
/// could combine with the real one next to it.
std::string csv_field(const std::string& text, const std::string& separator) {
  if (text.find_first_of(separator + '"') == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string csv_line(std::vector<std::string> fields, const std::string& separator) {
  for (std::string& field : fields) field = csv_field(field, separator);
  return join(fields, separator) + "\n";
}

/// The fields that start a CSV line: the interval's time, and the CPU, core, socket or the like.
std::vector<std::string> leading_fields(const StatReport& report, const StatPlace& place) {
  std::vector<std::string> fields;
  if (report.kind == StatReport::interval) fields.push_back(fmt::format("{:.9f}", report.time));
  if (report.kind == StatReport::summary) fields.emplace_back("summary");
  if (report.aggregation != Aggregation::total) fields.push_back(place.name);
  if (counts_cpus(report.aggregation)) fields.push_back(std::to_string(place.cpus));
  return fields;
}

std::vector<std::string> csv_fields(const StatReport& report, const PerfLine& line) {
  std::vector<std::string> fields = leading_fields(report, line.place);
  const StatRow& row = line.row;
  const auto of_event = [&](std::string text) {
    fields.push_back(row.kind == StatRow::metric_only ? "" : std::move(text));
  };
  of_event(perf_value(row, false));
  of_event(std::string(line.unit));
  of_event(spreadsheet_safe(row.event));
  fields.push_back(spreadsheet_safe(line.block->label));
  if (report.runs > 0) of_event(fmt::format("{:.2f}%", row.spread));
  of_event(std::to_string(row.count.running));
  of_event(fmt::format("{:.2f}", perf_percent(row.count)));
  fields.push_back(row.metric ? fmt::format("{:.3f}", row.metric->value) : "");
  fields.push_back(row.metric ? spreadsheet_safe(row.metric->unit) : "");
  return fields;
}

/// Escapes everything but ASCII, so that no control character reaches a terminal.
std::string ascii_json_string(std::string_view text) {
  return nlohmann::json(to_valid_utf8(text)).dump(-1, ' ', true);
}

std::string_view place_key_of(Aggregation aggregation) {
  constexpr auto kPlaceKeys =
      std::to_array<std::string_view>({"", "socket", "die", "node", "core", "cpu"});
  return kPlaceKeys.at(static_cast<size_t>(aggregation));
}

/// A JSON object in perf's layout. Its first members are the same as leading_fields() in CSV,
/// except that there is no "summary".
class PerfObject {
 public:
  PerfObject(const StatReport& report, const StatPlace& place) {
    if (report.kind == StatReport::interval) add("interval", fmt::format("{:.9f}", report.time));
    if (report.aggregation != Aggregation::total) {
      add(place_key_of(report.aggregation),
          ascii_json_string(place.name.starts_with("CPU") ? place.name.substr(3) : place.name));
    }
    if (counts_cpus(report.aggregation)) add("aggregate-number", std::to_string(place.cpus));
  }

  void add(std::string_view key, const std::string& json) {
    members_.push_back(ascii_json_string(key) + " : " + json);
  }
  std::string line() const { return "{" + join(members_, ", ") + "}\n"; }

 private:
  std::vector<std::string> members_;
};

/// The value of the metric in `column`, or empty if that metric was not measured.
std::string metric_text(const StatBlock& block, size_t place, const std::string& column) {
  for (const StatRow& row : block.rows) {
    if (row.place == place && row.metric && row.metric->column == column)
      return fmt::format("{:.3f}", row.metric->value);
  }
  return "";
}

std::string json_line(const StatReport& report, const PerfLine& line) {
  PerfObject object(report, line.place);
  const auto add = [&](std::string_view key, const std::string& json) { object.add(key, json); };
  const StatRow& row = line.row;
  if (row.kind != StatRow::metric_only) {
    add("counter-value", ascii_json_string(perf_value(row, true)));
    add("unit", ascii_json_string(line.unit));
    add("event", ascii_json_string(row.event));
  }
  add("cgroup", ascii_json_string(line.block->label));
  if (row.kind != StatRow::metric_only) {
    if (report.runs > 0) add("variance", fmt::format("{:.2f}", row.spread));
    add("event-runtime", std::to_string(row.count.running));
    add("pcnt-running", fmt::format("{:.2f}", perf_percent(row.count)));
  }
  add("metric-value", fmt::format("{:.6f}", row.metric ? row.metric->value : 0));
  add("metric-unit", ascii_json_string(row.metric ? row.metric->unit : ""));
  return object.line();
}

}  // namespace

std::string format_stat_csv(const StatReport& report, const std::string& separator,
                            bool time_rows) {
  std::string text;
  for (const PerfLine& line : perf_lines(report, time_rows))
    text += csv_line(csv_fields(report, line), separator);
  return text;
}

std::string format_stat_json(const StatReport& report, bool time_rows) {
  std::string text;
  for (const PerfLine& line : perf_lines(report, time_rows)) text += json_line(report, line);
  return text;
}

std::string format_metric_header(const StatReport& report, const std::vector<std::string>& columns,
                                 const std::string& separator) {
  std::vector<std::string> fields;
  if (report.kind != StatReport::whole) fields.emplace_back("time");
  if (report.aggregation != Aggregation::total)
    fields.emplace_back(place_key_of(report.aggregation));
  if (counts_cpus(report.aggregation)) fields.emplace_back("cpus");
  for (const std::string& column : columns) fields.push_back(spreadsheet_safe(column));
  fields.emplace_back("cgroup");
  return csv_line(fields, separator);
}

std::string format_metric_csv(const StatReport& report, const std::vector<std::string>& columns,
                              const std::string& separator) {
  std::string text;
  for (size_t place = 0; place < report.places.size(); ++place) {
    for (const StatBlock& block : report.blocks) {
      std::vector<std::string> fields = leading_fields(report, report.places[place]);
      for (const std::string& column : columns) fields.push_back(metric_text(block, place, column));
      fields.push_back(spreadsheet_safe(block.label));
      text += csv_line(fields, separator);
    }
  }
  return text;
}

std::string format_metric_json(const StatReport& report, const std::vector<std::string>& columns) {
  std::string text;
  for (size_t place = 0; place < report.places.size(); ++place) {
    for (const StatBlock& block : report.blocks) {
      PerfObject object(report, report.places[place]);
      for (const std::string& column : columns)
        object.add(column, ascii_json_string(metric_text(block, place, column)));
      object.add("cgroup", ascii_json_string(block.label));
      text += object.line();
    }
  }
  return text;
}

}  // namespace cgmeter
