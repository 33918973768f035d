#include "collectors/kernel/net_parse.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

std::optional<InterfaceCounters> parse_interface(std::string_view line) {
  auto [name, numbers] = split_once(line, ':');
  InterfaceCounters interface { trim(name) };
  if (interface.name.empty()) return std::nullopt;
  for (TrafficCounts* counts : {&interface.received, &interface.sent}) {
    std::array<uint64_t, 8> columns{};
    for (uint64_t& column : columns) {
      const auto value = parse_unsigned(take_word(numbers));
      if (!value) return std::nullopt;
      column = *value;
    }
    *counts = {
        .bytes = columns[0], .packets = columns[1], .errors = columns[2], .drops = columns[3]};
  }
  return interface;
}

bool add_socket(std::string_view line, bool has_drops, SocketTable& table) {
  for (int skipped = 0; skipped < 3; ++skipped) take_word(line);  // slot and addresses
  const auto state = parse_unsigned(take_word(line), 16);
  const auto [transmit_text, receive_text] = split_once(take_word(line), ':');
  const auto transmit = parse_unsigned(transmit_text, 16);
  const auto receive = parse_unsigned(receive_text, 16);
  for (int skipped = 0; has_drops && skipped < 7; ++skipped) take_word(line);
  const std::optional<uint64_t> drops = has_drops ? parse_unsigned(take_word(line)) : 0;
  if (!state || !transmit || !receive || !drops) return false;
  ++table.sockets;
  if (*state < SocketTable::kStates) ++table.by_state.at(*state);
  table.transmit_queue_bytes += *transmit;
  table.receive_queue_bytes += *receive;
  table.drops += *drops;
  return true;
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

bool parse_socket_table(std::string_view text, std::optional<SocketTable>& table) {
  std::string_view heading = take_line(text);
  if (take_word(heading) != "sl") return false;
  const bool has_drops = heading.find("drops") != std::string_view::npos;
  SocketTable& sums = table.emplace();
  bool valid = true;
  while (!text.empty()) valid &= add_socket(take_line(text), has_drops, sums);
  return valid;
}

std::optional<uint64_t> parse_sockstat(std::string_view text, std::string_view protocol,
                                       std::string_view field) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (take_word(line) != protocol) continue;
    for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
      if (word == field) return parse_unsigned(take_word(line));
    }
  }
  return std::nullopt;
}

bool parse_tcp_statistics(std::string_view text, std::vector<TcpStatistic>& statistics) {
  bool found = false;
  bool valid = true;
  while (!text.empty()) {
    std::string_view names = take_line(text);
    const std::string_view group = take_word(names);
    if (group != "Tcp:" && group != "TcpExt:") continue;
    if (!text.starts_with(group)) {
      valid = false;
      continue;
    }
    std::string_view values = take_line(text).substr(group.size());
    found = true;
    for (auto word = take_word(names); !word.empty(); word = take_word(names)) {
      const std::string_view digits = take_word(values);
      const bool negative = digits.starts_with('-');  // MaxConn is -1
      const auto value = parse_unsigned(digits.substr(negative ? 1 : 0));
      valid &= value.has_value();
      if (!value) continue;
      std::string name = to_lower(word);
      if (std::ranges::count(statistics, name, &TcpStatistic::name) > 0) continue;
      statistics.push_back({std::move(name), (negative ? -1 : 1) * static_cast<double>(*value)});
    }
  }
  return found && valid;
}

}  // namespace cgmeter
