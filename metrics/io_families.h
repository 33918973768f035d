// As families.h, for the details of disks, filesystems and networks.
#pragma once

#include "metrics/family.h"

namespace cgmeter {

inline constexpr Family kDiskReads{.name = "container_fs_reads_total",
                                   .type = Family::counter,
                                   .unit = Family::count,
                                   .help = "Read requests.",
                                   .sparse = true};
inline constexpr Family kDiskWrites{.name = "container_fs_writes_total",
                                    .type = Family::counter,
                                    .unit = Family::count,
                                    .help = "Write requests.",
                                    .sparse = true};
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
/// The number of I/O requests for each kind of operation, with the same labels as kBlkioUsage.
inline constexpr Family kBlkioRequests{.name = "blkio_requests",
                                       .type = Family::counter,
                                       .unit = Family::count,
                                       .carry_over = Family::not_carried,
                                       .detail_of = &kDiskReads};

inline constexpr Family kTcpStatistics{"container_network_advance_tcp_stats_total", Family::gauge,
                                       Family::real,
                                       "The kernel's Tcp and TcpExt statistics, by name."};

inline constexpr Family kFsUsage{
    "container_fs_usage_bytes", Family::gauge, Family::count,
    "Space in use: by a container's writable layer and logs, or on the root by everything."};
/// A container's kFsUsage without its logs.
inline constexpr Family kLayerUsage{
    .name = "layer_bytes", .type = Family::gauge, .unit = Family::count, .detail_of = &kFsUsage};
inline constexpr Family kFsLimit{"container_fs_limit_bytes", Family::gauge, Family::count,
                                 "Size of the filesystem."};
inline constexpr Family kFsInodes{
    "container_fs_inodes_total", Family::gauge, Family::count,
    "Inodes that a container's writable layer uses, or on the root that the filesystem has."};
inline constexpr Family kFsFreeInodes{"container_fs_inodes_free", Family::gauge, Family::count,
                                      "Free inodes of the filesystem; only on the root."};
/// With the labels `device` and `mount_point`.
inline constexpr Family kFsAvailable{.name = "fs_available_bytes",
                                     .type = Family::gauge,
                                     .unit = Family::count,
                                     .help = "Space that ordinary users may still take.",
                                     .detail_of = &kFsLimit};

inline constexpr Family kReceivedPackets{"container_network_receive_packets_total", Family::counter,
                                         Family::count, "Packets received.", Family::from_network};
inline constexpr Family kReceiveErrors{"container_network_receive_errors_total", Family::counter,
                                       Family::count, "Packets that could not be received.",
                                       Family::from_network};
inline constexpr Family kReceiveDrops{"container_network_receive_packets_dropped_total",
                                      Family::counter, Family::count,
                                      "Packets dropped on the way in.", Family::from_network};
inline constexpr Family kSentPackets{"container_network_transmit_packets_total", Family::counter,
                                     Family::count, "Packets sent.", Family::from_network};
inline constexpr Family kSendErrors{"container_network_transmit_errors_total", Family::counter,
                                    Family::count, "Packets that could not be sent.",
                                    Family::from_network};
inline constexpr Family kSendDrops{"container_network_transmit_packets_dropped_total",
                                   Family::counter, Family::count,
                                   "Packets dropped on the way out.", Family::from_network};
inline constexpr Family kTcpSockets{"container_network_tcp_usage_total", Family::gauge,
                                    Family::count, "TCP sockets of IPv4 in each state."};
inline constexpr Family kTcp6Sockets{"container_network_tcp6_usage_total", Family::gauge,
                                     Family::count, "TCP sockets of IPv6 in each state."};
inline constexpr Family kUdpSockets{"container_network_udp_usage_total", Family::gauge,
                                    Family::count,
                                    "UDP sockets of IPv4, their drops and their queued bytes."};
inline constexpr Family kUdp6Sockets{"container_network_udp6_usage_total", Family::gauge,
                                     Family::count,
                                     "UDP sockets of IPv6, their drops and their queued bytes."};

}  // namespace cgmeter
