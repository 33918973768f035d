#include "collectors/kernel/block_devices.h"

#include <algorithm>

#include "base/files.h"

namespace cgmeter {

std::string BlockDevices::name(DeviceNumber device) {
  if (const DiskStatistics* disk = statistics(device)) return "/dev/" + disk->name;
  if (const auto found = sysfs_names().find(device); found != sysfs_names().end()) {
    return "/dev/" + found->second;
  }
  return device.text();
}

const DiskStatistics* BlockDevices::statistics(DeviceNumber device, std::string_view name) {
  if (!disks_) {
    auto& disks = disks_.emplace();
    const auto parse = [&](std::string_view text) { return parse_diskstats(text, disks); };
    failed_ = proc_.parsed("diskstats", parse).failure().has_value();
  }
  auto found = std::ranges::lower_bound(*disks_, device, {}, &DiskStatistics::device);
  if (found != disks_->end() && found->device == device) return &*found;
  constexpr std::string_view kDirectory = "/dev/";
  if (!name.starts_with(kDirectory)) return nullptr;
  found = std::ranges::find_if(*disks_, [&](const DiskStatistics& disk) {
    return name.substr(kDirectory.size()) == disk.name || is_mapped_as(disk, name);
  });
  return found == disks_->end() ? nullptr : &*found;
}

bool BlockDevices::is_mapped_as(const DiskStatistics& disk, std::string_view path) {
  constexpr std::string_view kDirectory = "/dev/mapper/";
  if (!path.starts_with(kDirectory) || !disk.name.starts_with("dm-")) return false;
  const auto [entry, is_new] = mapped_names_.try_emplace(disk.device);
  if (is_new) entry->second = read_line(join_path(sysfs_, "block/" + disk.name + "/dm/name"));
  return entry->second == path.substr(kDirectory.size());
}

const std::map<DeviceNumber, std::string>& BlockDevices::sysfs_names() {
  if (sysfs_names_) return *sysfs_names_;
  auto& by_number = sysfs_names_.emplace();
  const std::string directory = join_path(sysfs_, "block");
  if (const auto names = list_directory(directory).or_absent()) {
    for (const std::string& entry : *names) {
      const auto number = read_line(join_path(directory, entry) + "/dev");
      if (const auto device = parse_device_number(number.value_or(""))) by_number[*device] = entry;
    }
  }
  return by_number;
}

}  // namespace cgmeter
