#include <algorithm>
#include <map>
#include <set>

#include "collectors/kernel/block_devices.h"
#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kDiskReads{"container_fs_reads_total", Family::counter, Family::count,
                            "Read requests."};
constexpr Family kDiskWrites{"container_fs_writes_total", Family::counter, Family::count,
                             "Write requests."};
constexpr Family kDiskReadsMerged{"container_fs_reads_merged_total", Family::counter, Family::count,
                                  "Reads that were merged into another request."};
constexpr Family kDiskWritesMerged{"container_fs_writes_merged_total", Family::counter,
                                   Family::count, "Writes that were merged into another request."};
constexpr Family kDiskSectorsRead{"container_fs_sector_reads_total", Family::counter, Family::count,
                                  "Sectors of 512 bytes read."};
constexpr Family kDiskSectorsWritten{"container_fs_sector_writes_total", Family::counter,
                                     Family::count, "Sectors of 512 bytes written."};
constexpr Family kDiskReadTime{"container_fs_read_seconds_total", Family::counter,
                               Family::nanoseconds, "Time that read requests took, summed."};
constexpr Family kDiskWriteTime{"container_fs_write_seconds_total", Family::counter,
                                Family::nanoseconds, "Time that write requests took, summed."};
constexpr Family kDiskBusyTime{"container_fs_io_time_seconds_total", Family::counter,
                               Family::nanoseconds, "Time that the device spent on I/O."};
constexpr Family kDiskWeightedTime{"container_fs_io_time_weighted_seconds_total", Family::counter,
                                   Family::nanoseconds,
                                   "Time spent on I/O, times the requests in progress."};
constexpr Family kDiskInFlight{"container_fs_io_current", Family::gauge, Family::count,
                               "Requests in progress."};
constexpr Family kBlkioUsage{"container_blkio_device_usage_total", Family::counter, Family::count,
                             "Bytes of I/O, for each kind of operation."};

/// In the order of io.stat.
constexpr auto kIoCostFamilies = std::to_array<Family>({
    {"container_fs_io_cost_usage_seconds_total", Family::counter, Family::nanoseconds,
     "Device time that the I/O cost model charged."},
    {"container_fs_io_cost_wait_seconds_total", Family::counter, Family::nanoseconds,
     "Time spent waiting for I/O cost budget."},
    {"container_fs_io_cost_indebt_seconds_total", Family::counter, Family::nanoseconds,
     "Time spent with the I/O cost budget overdrawn."},
    {"container_fs_io_cost_indelay_seconds_total", Family::counter, Family::nanoseconds,
     "Time that tasks were delayed to repay that debt."},
});

constexpr auto kBlkioOperations =
    std::to_array<std::string_view>({"Read", "Write", "Total", "Sync", "Async", "Discard"});
constexpr auto kIoStatKeys = std::to_array<std::string_view>(
    {"rbytes", "wbytes", "rios", "wios", "cost.usage", "cost.wait", "cost.indebt", "cost.indelay"});

/// v1 has the same figures from each I/O scheduler and from the throttler.
struct BlkioSet {
  std::string_view prefix;
  std::string_view suffix;
  bool has_times;  ///< it also has service times, merges and queue lengths
};
constexpr auto kBlkioSets = std::to_array<BlkioSet>({
    {"blkio.bfq.", "_recursive", true},
    {"blkio.", "_recursive", true},
    {"blkio.throttle.", "_recursive", false},
    {"blkio.throttle.", "", false},
});

/// A v1 file beside io_service_bytes, and the families of its Read, Write and Total.
struct BlkioFile {
  std::string_view name;
  std::array<const Family*, 3> families;
};
constexpr auto kBlkioFiles = std::to_array<BlkioFile>({
    {"io_serviced", {&kDiskReads, &kDiskWrites}},
    {"io_merged", {&kDiskReadsMerged, &kDiskWritesMerged}},
    {"io_service_time", {&kDiskReadTime, &kDiskWriteTime, &kDiskBusyTime}},
    {"io_queued", {nullptr, nullptr, &kDiskInFlight}},
});

/// As DiskStatistics::Field.
constexpr std::array<const Family*, DiskStatistics::field_count> kDiskstatsFamilies{
    &kDiskReads,    &kDiskReadsMerged,  &kDiskSectorsRead,    &kDiskReadTime,
    &kDiskWrites,   &kDiskWritesMerged, &kDiskSectorsWritten, &kDiskWriteTime,
    &kDiskInFlight, &kDiskBusyTime,     &kDiskWeightedTime};

struct DeviceLabels {
  LabelSet device;
  std::array<LabelSet, kBlkioOperations.size()> by_operation;
};

/// One scrape's work. Some series have several possible sources, which count differently. A
/// missing source is replaced by the next, but a failed one is not, or the counter would jump.
class DiskIoScrape {
 public:
  explicit DiskIoScrape(StatsContext& context)
      : values_(context.values),
        faults_(context.faults),
        devices_(context.settings.paths.sysfs, context.proc) {}

  /// The root has the host's own figures for each filesystem's device.
  void add_filesystems(const CgroupSamples& root, MountTable& mounts) {
    constexpr uint64_t kNanosecondsPerMillisecond = 1'000'000;
    const auto filesystems = mounts.filesystems();
    if (!filesystems) faults_.report(Fault::proc_read, filesystems.error());
    for (const Filesystem& filesystem :
         filesystems ? *filesystems : std::span<const Filesystem>()) {
      const DiskStatistics* disk = devices_.statistics(filesystem.number, filesystem.device);
      if (disk == nullptr) continue;
      const LabelSet labels{{"device", filesystem.device}};
      in_diskstats_.insert(labels.key());
      for (size_t i = 0; i < kDiskstatsFamilies.size(); ++i) {
        const Family& family = *kDiskstatsFamilies.at(i);
        const uint64_t unit = family.unit == Family::nanoseconds ? kNanosecondsPerMillisecond : 1;
        root.add(family, multiplied(disk->fields.at(i), unit), labels);
      }
    }
    diskstats_failed_ = !filesystems || devices_.failed();
  }

  void add_v2(const CgroupSamples& samples) {
    const Cgroup& cgroup = samples.cgroup;
    const auto parse = [&](std::string_view text) {
      return parse_io_stat(text, kIoStatKeys, read_);
    };
    if (!values_.statistic(cgroup, Controller::blkio, "io.stat", parse)) return;

    for (const auto& [device, stat] : read_) {
      const DeviceLabels& labels = labels_of(device);
      add_bytes(samples, labels, std::span(stat).first(2));
      if (!is_in_diskstats(cgroup, labels)) {
        samples.add(kDiskReads, stat[2], labels.device);
        samples.add(kDiskWrites, stat[3], labels.device);
      }
      for (size_t i = 0; i < kIoCostFamilies.size(); ++i) {
        samples.add_microseconds(kIoCostFamilies.at(i), stat.at(4 + i), labels.device);
      }
    }
  }

  /// The root's files include every cgroup's I/O, so a set that is empty there is empty everywhere.
  void find_sets_in_use(const Cgroup& root, bool root_includes_all) {
    for (const BlkioSet& set : kBlkioSets) {
      const Listing listing =
          root_includes_all ? read_v1(root, set, "io_service_bytes") : Listing::unknown;
      if (listing != Listing::none) sets_.push_back(&set);
      if (listing == Listing::devices && !set.has_times) break;  // the throttler lists every device
    }
  }

  void add_v1(const CgroupSamples& samples) {
    const Cgroup& cgroup = samples.cgroup;
    Listing listing = Listing::none;
    const auto set = std::find_if(sets_.begin(), sets_.end(), [&](const BlkioSet* candidate) {
      listing = read_v1(cgroup, *candidate, "io_service_bytes");
      return listing != Listing::none;
    });
    if (listing != Listing::devices) return;

    for (const auto& [device, bytes] : read_) {
      add_bytes(samples, labels_of(device), std::span(bytes).first(kBlkioOperations.size()));
    }
    for (const BlkioFile& file : kBlkioFiles) {
      if (read_v1(cgroup, **set, file.name) == Listing::devices) add_file_v1(samples, file);
      if (!(*set)->has_times) break;
    }
  }

 private:
  enum class Listing { devices, none, unknown };

  Listing read_v1(const Cgroup& cgroup, const BlkioSet& set, std::string_view name) {
    file_.assign(set.prefix).append(name).append(set.suffix);
    const auto parse = [&](std::string_view text) {
      return parse_blkio(text, kBlkioOperations, read_);
    };
    const auto read = values_.statistic(cgroup, Controller::blkio, file_, parse);
    if (read.failure()) return Listing::unknown;
    return read && !read_.empty() ? Listing::devices : Listing::none;
  }

  void add_file_v1(const CgroupSamples& samples, const BlkioFile& file) {
    for (const auto& [device, by_operation] : read_) {
      const DeviceLabels& labels = labels_of(device);
      if (is_in_diskstats(samples.cgroup, labels)) continue;
      for (size_t i = 0; i < file.families.size(); ++i) {
        if (const Family* family = file.families.at(i)) {
          samples.add(*family, by_operation.at(i), labels.device);
        }
      }
    }
  }

  /// `bytes` is in the order of kBlkioOperations.
  static void add_bytes(const CgroupSamples& samples, const DeviceLabels& labels,
                        std::span<const Number> bytes) {
    samples.add(kDiskBytesRead, bytes[0], labels.device);
    samples.add(kDiskBytesWritten, bytes[1], labels.device);
    for (size_t i = 0; i < bytes.size(); ++i) {
      samples.add(kBlkioUsage, bytes[i], labels.by_operation.at(i));
    }
  }

  bool is_in_diskstats(const Cgroup& cgroup, const DeviceLabels& labels) const {
    return cgroup.is_root() && (diskstats_failed_ || in_diskstats_.contains(labels.device.key()));
  }

  const DeviceLabels& labels_of(DeviceNumber device) {
    const auto [entry, is_new] = labels_.try_emplace(device);
    DeviceLabels& labels = entry->second;
    if (!is_new) return labels;
    const std::string name = devices_.name(device);
    labels.device = {{"device", name}};
    for (size_t i = 0; i < kBlkioOperations.size(); ++i) {
      labels.by_operation.at(i) = {{"device", name},
                                   {"major", std::to_string(device.major_number)},
                                   {"minor", std::to_string(device.minor_number)},
                                   {"operation", kBlkioOperations.at(i)}};
    }
    return labels;
  }

  CgroupValues& values_;
  Faults& faults_;
  BlockDevices devices_;

  std::map<DeviceNumber, DeviceLabels> labels_;
  std::set<std::string> in_diskstats_;  // the keys of label sets
  bool diskstats_failed_ = false;
  std::vector<const BlkioSet*> sets_;
  std::string file_;
  std::vector<DeviceValues> read_;
};

void collect_diskio(StatsContext& context, const Scrape& scrape) {
  DiskIoScrape work(context);
  const Hierarchy* hierarchy = context.files.mounts().of(Controller::blkio);
  const bool v1 = hierarchy != nullptr && !hierarchy->v2;
  if (v1) work.find_sets_in_use(context.tree.root(), hierarchy->real);
  for (const CgroupSamples& samples : scrape.cgroups) {
    if (samples.cgroup.is_root() && context.settings.collects("filesystem")) {
      work.add_filesystems(samples, context.mount_table);
    }
    if (v1) {
      work.add_v1(samples);
    } else {
      work.add_v2(samples);
    }
  }
}

}  // namespace

const CollectorFactory make_diskio_collector = stateless<collect_diskio>;

}  // namespace cgmeter
