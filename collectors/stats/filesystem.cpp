#include <sys/sysmacros.h>

#include "base/files.h"
#include "collectors/kernel/mount_table.h"
#include "collectors/kernel/space_meter.h"
#include "collectors/stats/factories.h"
#include "collectors/stats/layer_meter.h"
#include "metrics/labels.h"

namespace cgmeter {
namespace {

constexpr Family kFsUsage{
    "container_fs_usage_bytes", Family::gauge, Family::count,
    "Space in use: by a container's writable layer and logs, or on the root by everything."};
constexpr Family kFsLimit{"container_fs_limit_bytes", Family::gauge, Family::count,
                          "Size of the filesystem."};
constexpr Family kFsInodes{
    "container_fs_inodes_total", Family::gauge, Family::count,
    "Inodes that a container's writable layer uses, or on the root that the filesystem has."};
constexpr Family kFsFreeInodes{"container_fs_inodes_free", Family::gauge, Family::count,
                               "Free inodes of the filesystem on the root, and 0 on a container."};

/// By number, or else by the longest mount point, as each btrfs subvolume has its own number.
std::string device_holding(const std::string& path, dev_t device,
                           std::span<const Filesystem> filesystems) {
  const DeviceNumber number{major(device), minor(device)};
  const Filesystem* nearest = nullptr;
  for (const Filesystem& filesystem : filesystems) {
    if (filesystem.number == number) return filesystem.device;
    const std::string& point = filesystem.mount_point;
    if (lies_below(path, point) &&
        (nearest == nullptr || point.size() > nearest->mount_point.size())) {
      nearest = &filesystem;
    }
  }
  if (nearest != nullptr) return nearest->device;
  return number.text();
}

class FilesystemCollector final : public Collector {
 public:
  FilesystemCollector(const CollectorContext& context)
      : mounts_(context.mount_table),
        faults_(context.faults),
        spaces_(context.faults),
        layers_(context.settings.paths.rootfs, context.faults) {}

  void removed(Cgroup& cgroup) override { layers_.forget(cgroup); }

  void collect(const Scrape& scrape, Reading& reading) override {
    const auto mounted = mounts_.filesystems();
    if (!mounted) faults_.report(Fault::proc_read, mounted.error());
    const auto filesystems = mounted ? *mounted : std::span<const Filesystem>();
    for (const Cgroup* cgroup : scrape.cgroups) {
      if (cgroup->is_root()) {
        add_filesystems(*cgroup, filesystems, reading);
      } else if (cgroup->container && !cgroup->container->writable_directories.empty()) {
        add_layer(*cgroup, filesystems, reading);
      }
    }
    layers_.dispatch();
  }

 private:
  void add_filesystems(const Cgroup& root, std::span<const Filesystem> filesystems,
                       Reading& reading) {
    const auto spaces = spaces_.measure(filesystems);
    for (size_t i = 0; i < spaces.size(); ++i) {
      const std::optional<Space>& space = spaces[i];
      if (!space) continue;
      const std::string& labels = labels_of(filesystems[i].device);
      reading.add(kFsUsage, root.subject, space->used_bytes, labels);
      reading.add(kFsLimit, root.subject, space->bytes, labels);
      if (space->inodes == 0) continue;
      reading.add(kFsInodes, root.subject, space->inodes, labels);
      reading.add(kFsFreeInodes, root.subject, space->free_inodes, labels);
    }
  }

  void add_layer(const Cgroup& cgroup, std::span<const Filesystem> filesystems, Reading& reading) {
    const std::vector<std::string>& directories = cgroup.container->writable_directories;
    const auto layer = layers_.latest(cgroup, directories);
    if (!layer) return;
    const std::string& labels =
        labels_of(device_holding(directories.front(), layer->device, filesystems));
    reading.add(kFsUsage, cgroup.subject, layer->bytes, labels);
    reading.add(kFsLimit, cgroup.subject, layer->filesystem_bytes, labels);
    reading.add(kFsInodes, cgroup.subject, layer->inodes, labels);
    reading.add(kFsFreeInodes, cgroup.subject, 0, labels);
  }

  const std::string& labels_of(std::string_view device) {
    labels_.clear();
    append_label(labels_, "device", device);
    return labels_;
  }

  MountTable& mounts_;
  Faults& faults_;
  SpaceMeter spaces_;
  LayerMeter layers_;
  std::string labels_;
};

}  // namespace

std::unique_ptr<Collector> make_filesystem_collector(const CollectorContext& context) {
  return std::make_unique<FilesystemCollector>(context);
}

}  // namespace cgmeter
