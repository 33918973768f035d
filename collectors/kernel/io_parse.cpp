#include "collectors/kernel/io_parse.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

/// What the kernel prints in place of the number of a device that is being added or removed.
constexpr std::string_view kUnknownDevice = "(unknown)";

DeviceValues& entry_for(DeviceNumber device, std::vector<DeviceValues>& devices) {
  const auto found =
      std::ranges::find(devices.rbegin(), devices.rend(), device, &DeviceValues::device);
  return found != devices.rend() ? *found : devices.emplace_back(DeviceValues{device, {}});
}

/// Returns false if the key is wanted and its value is garbled.
bool set_if_wanted(DeviceValues& entry, std::span<const std::string_view> keys,
                   std::string_view key, std::string_view value) {
  const auto wanted = std::find(keys.begin(), keys.end(), key);
  if (wanted == keys.end()) return true;
  Number& slot = entry.values.at(static_cast<size_t>(wanted - keys.begin()));
  slot = parse_unsigned(value);
  return slot.has_value();
}

std::optional<DeviceNumber> to_device(std::string_view major_text, std::string_view minor_text) {
  const Number major_number = parse_unsigned(major_text);
  const Number minor_number = parse_unsigned(minor_text);
  if (!major_number || !minor_number || std::max(*major_number, *minor_number) > UINT32_MAX) {
    return std::nullopt;
  }
  return DeviceNumber{static_cast<uint32_t>(*major_number), static_cast<uint32_t>(*minor_number)};
}

std::optional<DiskStatistics> parse_disk_line(std::string_view line) {
  const std::string_view major_text = take_word(line);
  const auto device = to_device(major_text, take_word(line));
  if (!device) return std::nullopt;
  DiskStatistics disk{*device, std::string(take_word(line))};
  for (uint64_t& field : disk.fields) {
    const Number value = parse_unsigned(take_word(line));
    if (!value) return std::nullopt;
    field = *value;
  }
  return disk;
}

}  // namespace

std::optional<DeviceNumber> parse_device_number(std::string_view text) {
  const auto [major_text, minor_text] = split_once(text, ':');
  return to_device(major_text, minor_text);
}

bool parse_io_stat(std::string_view text, std::span<const std::string_view> keys,
                   std::vector<DeviceValues>& devices) {
  devices.clear();
  bool valid = true;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    DeviceValues* entry = nullptr;
    bool has_device = false;
    // Some kernels leave out the newline after a device that has no figures.
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const auto [key, value] = split_once(word, '=');
      if (key.size() == word.size()) {
        const auto device = parse_device_number(word);
        entry = device ? &entry_for(*device, devices) : nullptr;
        has_device = device || word == kUnknownDevice;
      } else if (entry != nullptr) {
        valid &= set_if_wanted(*entry, keys, key, value);
      }
      valid &= has_device;
    }
  }
  return valid;
}

bool parse_blkio(std::string_view text, std::span<const std::string_view> keys,
                 std::vector<DeviceValues>& devices) {
  devices.clear();
  bool valid = true;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const std::string_view first = take_word(line);
    if (first.empty() || first == "Total" || first == kUnknownDevice) continue;
    const auto device = parse_device_number(first);
    const std::string_view key = take_word(line);
    valid &= device && set_if_wanted(entry_for(*device, devices), keys, key, take_word(line));
  }
  return valid;
}

bool parse_io_limits(std::string_view text, std::string_view v1_key, std::vector<IoLimit>& limits) {
  limits.clear();
  bool is_valid = true;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const auto device = parse_device_number(take_word(line));
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const auto [key, value] = v1_key.empty() ? split_once(word, '=') : std::pair{v1_key, word};
      const Number limit = parse_limit(value);
      is_valid &= device && limit;
      if (device && limit && limit != kUnlimited)
        limits.push_back({*device, std::string(key), *limit});
    }
  }
  return is_valid;
}

bool parse_diskstats(std::string_view text, std::vector<DiskStatistics>& devices) {
  devices.clear();
  bool valid = true;
  while (!text.empty()) {
    auto disk = parse_disk_line(take_line(text));
    valid &= disk.has_value();
    if (disk) devices.push_back(std::move(*disk));
  }
  std::ranges::sort(devices, {}, &DiskStatistics::device);
  return valid;
}

}  // namespace cgmeter
