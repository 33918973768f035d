// The human-readable table.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "daemon/stat/report.h"

namespace cgmeter {
namespace {

class StatTable {
 public:
  StatTable(const StatReport& report, bool big_numbers)
      : report_(report), big_numbers_(big_numbers) {
    for (const StatPlace& place : report.places) {
      if (!place.name.empty()) place_width_ = std::max(place_width_, place.name.size() + 2);
    }
    for (const StatBlock& block : report.blocks) {
      for (const StatRow& row : block.rows) {
        event_width_ = std::max(event_width_, printable(row.event).size());
      }
      for (const StatTime& time : block.times)
        event_width_ = std::max(event_width_, time.title.size());
    }
  }

  std::string format(bool fold_idle) && {
    add_heading();
    size_t folded = 0;
    for (const StatBlock& block : report_.blocks) {
      if (fold_idle && block.idle) {
        ++folded;
      } else {
        add_block(block);
      }
    }
    if (folded > 0)
      text_ += fmt::format("\nCgroups in which nothing was seen to run: {}\n", folded);
    return std::move(text_) + "\n";
  }

 private:
  /// "1234567.89" becomes "1,234,567.89", in any locale.
  std::string with_thousands(std::string number) const {
    const size_t first = number.starts_with('-') ? 1 : 0;
    for (size_t at = std::min(number.find('.'), number.size()); big_numbers_ && at > first + 3;) {
      at -= 3;
      number.insert(at, ",");
    }
    return number;
  }

  std::string table_value(const StatRow& row) const {
    if (row.kind == StatRow::not_counted) return "<not counted>";
    if (row.kind == StatRow::not_supported) return "<not supported>";
    if (row.kind == StatRow::metric_only) return "";
    return with_thousands(row.is_clock
                              ? fmt::format("{:.2f}", static_cast<double>(row.count.value) / 1e6)
                              : std::to_string(row.count.value));
  }

  std::string table_metric(const StatMetric& metric) const {
    const std::string number = metric.percent ? fmt::format("{:.1f}%", metric.value)
                                              : with_thousands(fmt::format("{:.3f}", metric.value));
    return fmt::format("{:>8} {}{}", number, printable(metric.unit),
                       metric.per_cpu_time ? " on CPU" : "");
  }

  void add_heading() {
    for (size_t i = 0; i < report_.run_seconds.size(); ++i) {
      text_ += fmt::format("Run {}: {:.6f} s ({:+.6f})\n", i + 1, report_.run_seconds[i],
                           report_.run_seconds[i] - report_.seconds);
    }
    if (report_.kind == StatReport::interval) {
      text_ += fmt::format("From {:.3f} to {:.3f} s\n",
                           std::max(0.0, report_.time - report_.seconds), report_.time);
    } else if (report_.runs > 0) {
      text_ += fmt::format("Means of {} runs, of {:.6f} s of wall time  ( +- {:.2f}% )\n",
                           report_.runs, report_.seconds, report_.seconds_spread);
    } else {
      text_ += fmt::format("Totals for {:.3f} s of wall time\n", report_.seconds);
    }
    add_line("", "count", "", "event", "measured", "");
  }

  void add_block(const StatBlock& block) {
    text_ += "\n" + printable(block.label);
    if (block.label != block.id && "/" + block.label != block.id)
      text_ += "  " + printable(block.id);
    if (!block.remark.empty()) text_ += "  (" + printable(block.remark) + ")";
    text_ += '\n';
    for (const StatRow& row : block.rows) {
      std::string metric = row.metric ? table_metric(*row.metric) : "";
      if (report_.runs > 0 && row.kind == StatRow::counted)
        metric = fmt::format("{:<32} ( +- {:5.2f}% )", metric, row.spread);
      add_line(report_.places.at(row.place).name, table_value(row), row.unit(),
               printable(row.event),
               row.count.enabled > 0 ? fmt::format("{:.1f}%", 100 * measured_share(row.count)) : "",
               metric);
    }
    if (block.timed_seconds > 0) add_times(block);
    if (block.memory) add_memory(*block.memory);
  }

  void add_memory(const MemoryPeak& peak) {
    // In the order of MemoryPeak::Source.
    constexpr std::array kRemarks{"the highest sample", "with the page cache",
                                  "the largest process's RSS"};
    add_line("", with_thousands(fmt::format("{:.1f}", static_cast<double>(peak.bytes) / (1 << 20))),
             "MiB", "peak memory", "", fmt::format("{:8} {}", "", kRemarks.at(peak.source)));
  }

  void add_times(const StatBlock& block) {
    const bool partial = block.timed_seconds < 0.999 * report_.seconds;
    const std::string whole =
        partial ? fmt::format("of the {:.3f} s seen", block.timed_seconds) : "of wall time";
    for (const StatTime& time : block.times) {
      const bool seldom = time.event == "memory_wait_time" || time.event == "io_wait_time";
      if (seldom && time.nanoseconds.value_or(0) < 500'000) continue;  // it would read 0.000
      if (!time.nanoseconds) {
        add_line("", "-", "", time.title, "", fmt::format("{:8} {}", "", time.why_unknown));
        continue;
      }
      const double seconds = static_cast<double>(*time.nanoseconds) / 1e9;
      add_line("", with_thousands(fmt::format("{:.3f}", seconds)), "s", time.title, "",
               table_metric({100 * seconds / block.timed_seconds, whole, true}));
    }
  }

  void add_line(std::string_view place, std::string_view value, std::string_view unit,
                std::string_view event, std::string_view measured, std::string_view metric) {
    std::string line = fmt::format("{:>{}}{:>18} {:<4} {:<{}} {:>8} {}", place, place_width_, value,
                                   unit, event, event_width_, measured, metric);
    line.erase(line.find_last_not_of(' ') + 1);
    text_ += line + "\n";
  }

  const StatReport& report_;
  bool big_numbers_;
  size_t place_width_ = 0;
  size_t event_width_ = 0;
  std::string text_;
};

}  // namespace

std::string format_stat_table(const StatReport& report, bool fold_idle, bool big_numbers) {
  return StatTable(report, big_numbers).format(fold_idle);
}

}  // namespace cgmeter
