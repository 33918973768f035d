#include "collectors/kernel/net_parse.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

std::optional<InterfaceCounters> parse_interface(std::string_view line) {
  constexpr size_t kColumnsEachWay = 8;
  constexpr size_t kWantedEachWay = 4;
  auto [name, numbers] = split_once(line, ':');
  InterfaceCounters interface { trim(name) };
  if (interface.name.empty()) return std::nullopt;
  for (size_t way = 0; way < 2; ++way) {
    for (size_t column = 0; column < kColumnsEachWay; ++column) {
      const auto value = parse_unsigned(take_word(numbers));
      if (!value) return std::nullopt;
      if (column < kWantedEachWay) interface.counts.at(way * kWantedEachWay + column) = *value;
    }
  }
  return interface;
}

bool add_socket(std::string_view line, bool has_drops, SocketTable& table) {
  for (int skipped = 0; skipped < 3; ++skipped) take_word(line);  // slot and addresses
  const auto state = parse_unsigned(take_word(line), 16);
  const auto [transmit_text, receive_text] = split_once(take_word(line), ':');
  const auto transmit = parse_unsigned(transmit_text, 16);
  const auto receive = parse_unsigned(receive_text, 16);
  if (!state || !transmit || !receive) return false;
  ++table.sockets;
  if (*state < SocketTable::kStates) ++table.by_state.at(*state);
  table.transmit_queue_bytes += *transmit;
  table.receive_queue_bytes += *receive;
  if (!has_drops) return true;
  for (int skipped = 0; skipped < 7; ++skipped) take_word(line);
  const auto drops = parse_unsigned(take_word(line));
  table.drops += drops.value_or(0);
  return drops.has_value();
}

}  // namespace

bool parse_net_dev(std::string_view text, std::vector<InterfaceCounters>& interfaces) {
  interfaces.clear();
  bool valid = take_line(text).starts_with("Inter-|");
  take_line(text);
  while (!text.empty()) {
    const auto interface = parse_interface(take_line(text));
    valid &= interface.has_value();
    if (interface) interfaces.push_back(*interface);
  }
  // The kernel can repeat a line when interfaces are added or removed during the read.
  std::sort(interfaces.begin(), interfaces.end(), [](auto& a, auto& b) { return a.name < b.name; });
  const auto same_name = [](const auto& a, const auto& b) { return a.name == b.name; };
  interfaces.erase(std::unique(interfaces.begin(), interfaces.end(), same_name), interfaces.end());
  return valid;
}

std::optional<SocketTable> parse_socket_table(std::string_view text) {
  std::string_view heading = take_line(text);
  if (take_word(heading) != "sl") return std::nullopt;
  const bool has_drops = heading.find("drops") != std::string_view::npos;
  SocketTable table;
  while (!text.empty()) {
    if (!add_socket(take_line(text), has_drops, table)) return std::nullopt;
  }
  return table;
}

bool parse_tcp_statistics(std::string_view text, std::vector<TcpStatistic>& statistics) {
  bool found = false;
  while (!text.empty()) {
    std::string_view names = take_line(text);
    const std::string_view group = take_word(names);
    if (group != "Tcp:" && group != "TcpExt:") continue;
    std::string_view values = take_line(text);
    if (take_word(values) != group) return false;
    found = true;
    for (auto word = take_word(names); !word.empty(); word = take_word(names)) {
      const std::string_view digits = take_word(values);
      const bool negative = digits.starts_with('-');  // MaxConn is -1
      const auto value = parse_unsigned(digits.substr(negative ? 1 : 0));
      if (!value) return false;
      std::string name = to_lower(word);
      if (std::ranges::count(statistics, name, &TcpStatistic::name) > 0) continue;
      statistics.push_back({std::move(name), (negative ? -1 : 1) * static_cast<double>(*value)});
    }
  }
  return found;
}

}  // namespace cgmeter
