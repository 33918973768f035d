#include "collectors/kernel/mount_parse.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.h"

namespace cgmeter {
namespace {

constexpr auto kReportedTypes = std::to_array<std::string_view>(
    {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "nfs", "nfs4", "tmpfs", "xfs", "zfs"});

constexpr auto kRemoteTypePrefixes = std::to_array<std::string_view>(
    {"9p", "afs", "autofs", "beegfs", "ceph", "cifs", "fuse", "gpfs", "lustre", "nfs", "smb"});

/// Where runtimes put a container's /dev/shm, secrets and the like.
constexpr auto kContainerMountPaths = std::to_array<std::string_view>(
    {"/kubelet/pods/", "/sandboxes/", "/docker/containers/", "/overlay-containers/"});

/// A line of a mountinfo file, with the kernel's escapes still in it.
struct MountLine {
  DeviceNumber number;
  std::string_view mount_point;
  std::string_view type;
  std::string_view source;
  std::string_view options;  ///< the superblock's options, not the mount's
};

/// The kernel writes blanks and backslashes as \ooo.
std::string unescape_octal(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const Number code =
        text.size() >= 4 && text[0] == '\\' ? parse_unsigned(text.substr(1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[0];
    text.remove_prefix(code ? 4 : 1);
  }
  return plain;
}

bool is_reported(const MountLine& mount) {
  if (mount.type == "overlay") return mount.mount_point == "/" || mount.mount_point == "/rootfs";
  const auto in_mount_point = [&](std::string_view part) {
    return mount.mount_point.find(part) != std::string_view::npos;
  };
  if (mount.type == "tmpfs") return std::ranges::none_of(kContainerMountPaths, in_mount_point);
  return std::ranges::count(kReportedTypes, mount.type) > 0;
}

std::string device_label(const MountLine& mount) {
  if (mount.type == "tmpfs") return unescape_octal(mount.mount_point);
  if (mount.type != "overlay") return unescape_octal(mount.source);
  return "overlay_" + std::to_string(mount.number.major_number) + "-" +
         std::to_string(mount.number.minor_number);
}

std::optional<MountLine> parse_mount_line(std::string_view line) {
  take_word(line);  // the mount's ID
  take_word(line);  // the parent mount's ID
  const auto number = parse_device_number(take_word(line));
  take_word(line);  // the mount's root within the filesystem
  const std::string_view mount_point = take_word(line);
  const size_t separator = line.find(" - ");
  if (!number || separator == std::string_view::npos) return std::nullopt;
  line.remove_prefix(separator + 3);
  const std::string_view type = take_word(line);
  const std::string_view source = take_word(line);
  return MountLine{*number, mount_point, type, source, take_word(line)};
}

}  // namespace

std::vector<Filesystem> parse_filesystems(std::string_view mountinfo) {
  std::vector<MountLine> mounts;
  std::map<std::string_view, DeviceNumber> on_top;  // a later mount hides an earlier one
  while (!mountinfo.empty()) {
    const auto mount = parse_mount_line(take_line(mountinfo));
    if (!mount) continue;
    on_top[mount->mount_point] = mount->number;
    if (is_reported(*mount)) mounts.push_back(*mount);
  }
  std::vector<Filesystem> filesystems;
  std::set<DeviceNumber> numbers;
  std::set<std::string> devices;
  for (const MountLine& mount : mounts) {
    if (on_top[mount.mount_point] != mount.number || !numbers.insert(mount.number).second) continue;
    std::string device = device_label(mount);
    if (device.empty() || !devices.insert(device).second) continue;
    filesystems.push_back({mount.number, std::move(device), unescape_octal(mount.mount_point)});
  }
  return filesystems;
}

std::set<DeviceNumber> parse_remote_devices(std::string_view mountinfo) {
  std::set<DeviceNumber> devices;
  while (!mountinfo.empty()) {
    const auto mount = parse_mount_line(take_line(mountinfo));
    const auto matches_type = [&](std::string_view type) { return mount->type.starts_with(type); };
    if (mount && std::ranges::any_of(kRemoteTypePrefixes, matches_type))
      devices.insert(mount->number);
  }
  return devices;
}

std::string parse_root_upper_directory(std::string_view mountinfo) {
  constexpr std::string_view kOption = ",upperdir=";
  while (!mountinfo.empty()) {
    const auto mount = parse_mount_line(take_line(mountinfo));
    if (!mount || mount->mount_point != "/" || mount->type != "overlay") continue;
    const size_t at = mount->options.find(kOption);
    if (at == std::string_view::npos) continue;
    return unescape_octal(split_once(mount->options.substr(at + kOption.size()), ',').first);
  }
  return {};
}

std::vector<std::string> parse_mount_points(std::string_view mountinfo, std::string_view type) {
  std::vector<std::string> points;
  while (!mountinfo.empty()) {
    const auto mount = parse_mount_line(take_line(mountinfo));
    if (mount && mount->type == type) points.push_back(unescape_octal(mount->mount_point));
  }
  return points;
}

}  // namespace cgmeter
