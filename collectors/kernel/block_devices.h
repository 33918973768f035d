#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/kernel/io_parse.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {

/// The host's block devices. Lives for one scrape only, because the kernel reuses device numbers.
class BlockDevices {
 public:
  BlockDevices(const std::string& sysfs, ProcFiles& proc) : sysfs_(sysfs), proc_(proc) {}

  /// "/dev/sda", or "8:0" for a device that has no name.
  std::string name(DeviceNumber device);
  /// The device's line of /proc/diskstats, or null. Looks up by number, and then by a `name` such
  /// as "/dev/sda1" or "/dev/mapper/vault", because btrfs reports anonymous device numbers.
  const DiskStatistics* statistics(DeviceNumber device, std::string_view name = {});

  /// Whether /proc/diskstats was needed, and could not be read in full.
  bool failed() const { return failed_; }

 private:
  bool is_mapped_as(const DiskStatistics& disk, std::string_view path);
  const std::map<DeviceNumber, std::string>& sysfs_names();

  const std::string& sysfs_;
  ProcFiles& proc_;
  bool failed_ = false;
  std::optional<std::vector<DiskStatistics>> disks_;
  std::optional<std::map<DeviceNumber, std::string>> sysfs_names_;
  std::map<DeviceNumber, std::optional<std::string>> mapped_names_;  // from /sys/block/*/dm/name
};

}  // namespace cgmeter
