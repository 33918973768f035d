#pragma once

#include <array>

#include "metrics/families.h"

namespace cgmeter {

inline constexpr Family kDiskReads{"container_fs_reads_total", Family::counter, Family::count,
                                   "Read requests."};
inline constexpr Family kDiskWrites{"container_fs_writes_total", Family::counter, Family::count,
                                    "Write requests."};
inline constexpr Family kDiskReadsMerged{"container_fs_reads_merged_total", Family::counter,
                                         Family::count,
                                         "Reads that were merged into another request."};
inline constexpr Family kDiskWritesMerged{"container_fs_writes_merged_total", Family::counter,
                                          Family::count,
                                          "Writes that were merged into another request."};
inline constexpr Family kDiskSectorsRead{"container_fs_sector_reads_total", Family::counter,
                                         Family::count, "Sectors of 512 bytes read."};
inline constexpr Family kDiskSectorsWritten{"container_fs_sector_writes_total", Family::counter,
                                            Family::count, "Sectors of 512 bytes written."};
inline constexpr Family kDiskReadTime{"container_fs_read_seconds_total", Family::counter,
                                      Family::nanoseconds, "Time that read requests took, summed."};
inline constexpr Family kDiskWriteTime{"container_fs_write_seconds_total", Family::counter,
                                       Family::nanoseconds,
                                       "Time that write requests took, summed."};
inline constexpr Family kDiskBusyTime{"container_fs_io_time_seconds_total", Family::counter,
                                      Family::nanoseconds, "Time that the device spent on I/O."};
inline constexpr Family kDiskWeightedTime{"container_fs_io_time_weighted_seconds_total",
                                          Family::counter, Family::nanoseconds,
                                          "Time spent on I/O, times the requests in progress."};
inline constexpr Family kDiskInFlight{"container_fs_io_current", Family::gauge, Family::count,
                                      "Requests in progress."};
inline constexpr Family kBlkioUsage{"container_blkio_device_usage_total", Family::counter,
                                    Family::count, "Bytes of I/O, for each kind of operation."};

/// In the order of io.stat.
inline constexpr auto kIoCostFamilies = std::to_array<Family>({
    {"container_fs_io_cost_usage_seconds_total", Family::counter, Family::nanoseconds,
     "Device time that the I/O cost model charged."},
    {"container_fs_io_cost_wait_seconds_total", Family::counter, Family::nanoseconds,
     "Time spent waiting for I/O cost budget."},
    {"container_fs_io_cost_indebt_seconds_total", Family::counter, Family::nanoseconds,
     "Time spent with the I/O cost budget overdrawn."},
    {"container_fs_io_cost_indelay_seconds_total", Family::counter, Family::nanoseconds,
     "Time that tasks were delayed to repay that debt."},
});

}  // namespace cgmeter
