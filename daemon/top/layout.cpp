#include "daemon/top/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cwchar>
#include <map>

#include "base/text.h"
#include "daemon/why/text.h"

namespace cgmeter {
namespace {

constexpr std::string_view kUnmeasured = "-";
constexpr size_t kShareWidth = 5;  // " 100%"

struct Glyph {
  std::string_view bytes;
  size_t cells;
};

/// `text` is valid UTF-8.
std::vector<Glyph> glyphs_of(std::string_view text) {
  std::vector<Glyph> glyphs;
  while (!text.empty()) {
    size_t size = 1;
    while (is_utf8_continuation(text, size)) ++size;
    wchar_t character = 0;
    std::mbstate_t state{};
    const int cells =
        std::mbrtowc(&character, text.data(), size, &state) == size ? ::wcwidth(character) : -1;
    glyphs.push_back(cells >= 0 ? Glyph{text.substr(0, size), static_cast<size_t>(cells)}
                                : Glyph{"?", 1});
    text.remove_prefix(size);
  }
  return glyphs;
}

size_t cells_of(std::string_view text) {
  size_t cells = 0;
  for (const Glyph& glyph : glyphs_of(text)) cells += glyph.cells;
  return cells;
}

/// At most four characters: "0.47", "12.5" or "128".
std::string short_number(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : (value < 99.95 ? 1 : 0));
}

/// At most four characters: "512M" or "1.5G", in powers of 1024.
std::string short_bytes(double bytes) {
  constexpr std::string_view kUnits = "BKMGTP";
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return bytes == 0
             ? "0"
             : fmt::format("{:.{}f}{}", bytes, bytes < 9.95 && unit > 0 ? 1 : 0, kUnits[unit]);
}

using Shorten = std::string (*)(double);

std::string measured(Measure value, Shorten shorten) {
  return value ? shorten(*value) : std::string(kUnmeasured);
}

std::string against(Measure value, Measure limit, Shorten shorten) {
  return fmt::format("{:>4}{:<5}", measured(value, shorten),
                     limit > 0 ? "/" + shorten(*limit) : "");
}

}  // namespace

std::string clip_cells(std::string_view text, size_t width) {
  std::string clipped;
  for (const auto& [bytes, cells] : glyphs_of(text)) {
    if (cells > width) break;
    width -= cells;
    clipped += bytes;
  }
  return clipped;
}

std::string fit_cells(std::string_view text, size_t width) {
  std::string fitted = clip_cells(text, width);
  if (cells_of(text) > width && width > 0) {
    std::vector<Glyph> glyphs = glyphs_of(text);
    std::string end;
    for (size_t room = width / 2; glyphs.back().cells <= room; glyphs.pop_back()) {
      room -= glyphs.back().cells;
      end.insert(0, glyphs.back().bytes);
    }
    fitted = clip_cells(text, width - 1 - cells_of(end)) + "~" + end;
  }
  return fitted + std::string(width - cells_of(fitted), ' ');
}

TopLayout::TopLayout(std::span<const TopRow> rows, std::optional<size_t> columns)
    : has_ipc_(std::ranges::any_of(rows, [](const TopRow& row) { return row.ipc.has_value(); })) {
  constexpr size_t kMinWidth = 13;  // for the headings
  const size_t figures_width = figures({}).size();
  name_width_ = cause_width_ = kMinWidth;
  for (const TopRow& row : rows) {
    name_width_ = std::max(name_width_, cells_of(row.name));
    cause_width_ = std::max(cause_width_, cells_of(row.held_back_by) + kShareWidth);
  }
  if (!columns) return;
  // The name column's width doesn't depend on the causes, so the columns stay in place while causes
  // come and go.
  const size_t room = std::max(*columns, figures_width + 2 * kMinWidth) - figures_width;
  name_width_ = std::min(name_width_, room - std::max(kMinWidth, room * 2 / 5));
  cause_width_ = room - name_width_;
}

std::string TopLayout::heading(const std::optional<TopChoice>& choice) const {
  const auto title = [&](TopSort sort, std::string words) {
    if (choice && choice->sort == sort)
      words += choice->is_reversed == (sort == TopSort::name) ? 'v' : '^';
    return words;
  };
  return fmt::format("{:<{}} {:<9} {:<9} {:>5} {:>5}{}  {}", title(TopSort::name, "NAME"),
                     name_width_, title(TopSort::cpu, " CPU/MAX"),
                     title(TopSort::memory, " MEM/MAX"), title(TopSort::disk, "DISK"),
                     title(TopSort::network, "NET"),
                     has_ipc_ ? fmt::format(" {:>4}", title(TopSort::ipc, "IPC")) : "",
                     title(TopSort::held_back, "HELD BACK BY"));
}

std::string TopLayout::figures(const TopRow& row) const {
  return fmt::format("{} {} {} {:>5} {:>5}{}  ", fit_cells(row.name, name_width_),
                     against(row.cpus, row.cpu_limit, short_number),
                     against(row.memory, row.memory_limit, short_bytes),
                     measured(row.disk, short_bytes), measured(row.network, short_bytes),
                     has_ipc_ ? fmt::format(" {:>4}", measured(row.ipc, short_number)) : "");
}

std::string TopLayout::cause(const TopRow& row) const {
  if (!row.rank) return std::string(kUnmeasured);
  const std::string share =
      row.held_back_share ? fmt::format(" {:.0f}%", 100 * *row.held_back_share) : "";
  return fit_cells(row.held_back_by,
                   std::min(cells_of(row.held_back_by), cause_width_ - share.size())) +
         share;
}

std::string summary_of(const VerdictJson& live, std::span<const TopRow> rows) {
  size_t workloads = 0;
  size_t held_back = 0;
  for (const TopRow& row : rows) {
    workloads += row.workloads.size();
    for (const VerdictJson* workload : row.workloads) held_back += workload->count("heldBackBy");
  }
  return fmt::format("{}: {} workload{}, {} held back", printable(live.value("host", "")),
                     workloads, workloads == 1 ? "" : "s", held_back);
}

std::vector<std::string> verdict_lines(const TopRow& row, size_t columns) {
  std::string text;
  for (const VerdictJson* workload : row.workloads) {
    if (row.is_pod) text += printable(workload->value("container", "")) + ":\n";
    text += workload->contains("verdict") ? format_holdups(workload->at("verdict"), columns)
                                          : "  A verdict needs two readings.\n";
  }
  std::vector<std::string> lines;
  for (std::string_view rest = text; !rest.empty();) lines.emplace_back(take_line(rest));
  return lines;
}

std::vector<std::string> process_lines(const VerdictJson& earlier, const VerdictJson& later) {
  constexpr size_t kMaxShown = 10;
  std::map<int, double> before;
  for (const VerdictJson& process : earlier.at("processes"))
    before[process.at("pid")] = process.at("cpu_seconds");
  const double seconds = later.at("seconds").get<double>() - earlier.at("seconds").get<double>();
  std::vector<std::pair<Measure, const VerdictJson*>> busiest;
  for (const VerdictJson& process : later.at("processes")) {
    // A process that the earlier answer lacks may be an old one that was moved into the workload.
    Measure cpus;
    if (const auto known = before.find(process.at("pid")); known != before.end() && seconds > 0)
      cpus = std::max(process.at("cpu_seconds").get<double>() - known->second, 0.0) / seconds;
    busiest.emplace_back(cpus, &process);
  }
  std::ranges::stable_sort(busiest, std::greater(), [](const auto& each) { return each.first; });
  std::vector<std::string> lines{busiest.empty() ? "  None can be seen." : "      PID  CPUS  NAME"};
  for (size_t i = 0; i < std::min(busiest.size(), kMaxShown); ++i) {
    const auto& [cpus, process] = busiest[i];
    lines.push_back(fmt::format("  {:7}  {:>4}  {}", process->at("pid").get<int>(),
                                cpus ? short_number(*cpus) : "-",
                                printable(process->at("name").get<std::string>())));
  }
  return lines;
}

}  // namespace cgmeter
