#include "daemon/api/sample_json.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <unordered_map>

#include "base/text.h"
#include "daemon/api/schema.h"
#include "metrics/families.h"
#include "metrics/io_families.h"
#include "metrics/machine_families.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

/// Writes one value of a Reading into its place in cAdvisor's JSON sample.
using Placement = std::function<void(Json&, const ApiFigure&)>;

constexpr uint64_t kApiMicrosecond = 1000;  // in nanoseconds
constexpr uint64_t kApiMillisecond = 1'000'000;

/// Sums the family's samples at that JSON pointer.
Placement sum_at(const char* pointer, uint64_t unit = 1) {
  return [where = Json::json_pointer(pointer), unit](Json& sample, const ApiFigure& figure) {
    Json& sum = sample[where];
    sum = (sum.is_null() ? 0 : sum.get<uint64_t>()) + figure.bits / unit;
  };
}

/// The object in `list` that has this value for `key`. It is added if there is none.
Json& element_of(Json& list, const char* key, std::string_view value) {
  for (Json& element : list) {
    if (element[key].get_ref<const std::string&>() == value) return element;
  }
  return list.emplace_back(Json{{key, value}});
}

Placement of_interface(const char* member) {
  return [member](Json& sample, const ApiFigure& figure) {
    element_of(sample["network"]["interfaces"], "name", figure.labels->find("interface"))[member] =
        figure.bits;
  };
}

Placement of_filesystem(const char* member, uint64_t unit = 1) {
  return [member, unit](Json& sample, const ApiFigure& figure) {
    element_of(sample["filesystem"], "device", figure.labels->find("device"))[member] =
        figure.bits / unit;
  };
}

Placement of_huge_pages(const char* member) {
  return [member](Json& sample, const ApiFigure& figure) {
    sample["hugetlb"][std::string(figure.labels->find("pagesize"))][member] = figure.bits;
  };
}

/// Places a value in its disk's entry of the `diskio` list named `list`. The family must have the
/// same labels as kBlkioUsage.
Placement of_disk(const char* list) {
  return [list](Json& sample, const ApiFigure& figure) {
    Json& disk = element_of(sample["diskio"][list], "device", figure.labels->find("device"));
    for (const char* number : {"major", "minor"})
      disk[number] = parse_unsigned(figure.labels->find(number)).value_or(0);
    disk["stats"][std::string(figure.labels->find("operation"))] = figure.bits;
  };
}

/// For socket counts. The label's value is the JSON member's name in lower case.
Placement of_sockets(const char* protocol) {
  constexpr auto kStates = std::to_array<std::string_view>(
      {"Established", "SynSent", "SynRecv", "FinWait1", "FinWait2", "TimeWait", "Close",
       "CloseWait", "LastAck", "Listen", "Closing", "Dropped", "RxQueued", "TxQueued"});
  return [protocol, kStates](Json& sample, const ApiFigure& figure) {
    for (const std::string_view state : kStates) {
      if (to_lower(state) == figure.labels->pairs().front().value)
        sample["network"][protocol][std::string(state)] = figure.bits;
    }
  };
}

void place_usage_of_cpu(Json& sample, const ApiFigure& figure) {
  const auto cpu = parse_unsigned(figure.labels->find("cpu").substr(3));  // "cpu07" or "total"
  if (!cpu) return;
  Json& list = sample["cpu"]["usage"]["per_cpu_usage"];
  while (list.size() <= *cpu) list.push_back(uint64_t{0});
  list[*cpu] = figure.bits;
}

void place_cpu_usage(Json& sample, const ApiFigure& figure) {
  Json& total = sample["cpu"]["usage"]["total"];
  total = (total.is_null() ? 0 : total.get<uint64_t>()) + figure.bits;
  place_usage_of_cpu(sample, figure);
}

/// Pads per_cpu_usage with zeros up to the machine's number of CPUs, on cgroup v1. A reading has no
/// sample for a CPU that the cgroup has not run on, but clients index the list by every CPU.
void list_every_cpu(Json& section, const Reading& reading) {
  if (reading.host().cpu_is_v2 || !section.contains("usage")) return;
  const uint64_t cpus = reading.bits(kMachineCpus, reading.machine()).value_or(1);
  Json& list = section["usage"]["per_cpu_usage"];
  while (list.size() < cpus) list.push_back(uint64_t{0});
}

void place_tcp_statistic(Json& sample, const ApiFigure& figure) {
  const std::string member(tcp_advanced_member(figure.labels->find("tcp_state")));
  if (member.empty()) return;
  // Signed, because MaxConn is -1.
  sample["network"]["tcp_advanced"][member] =
      static_cast<int64_t>(std::bit_cast<double>(figure.bits));
}

void place_faults(Json& sample, const ApiFigure& figure) {
  const bool is_own = figure.labels->find("scope") == "container";
  sample["memory"][is_own ? "container_data" : "hierarchical_data"]
        [std::string(figure.labels->find("failure_type"))] = figure.bits;
}

void place_tasks(Json& sample, const ApiFigure& figure) {
  sample["task_stats"]["nr_" + std::string(figure.labels->find("state"))] = figure.bits;
}

void place_health(Json& sample, const ApiFigure& figure) {
  const auto health = std::bit_cast<double>(figure.bits);
  if (health >= 0) sample["health"]["status"] = health > 0 ? "healthy" : "unhealthy";
}

Json perf_stats(const ApiSubject& cgroup) {
  Json list = Json::array();
  std::unordered_map<const LabelSet*, size_t> indexes;
  for (const auto& [family, labels, bits] : cgroup.figures()) {
    if (family != &kPerfEvents) continue;
    indexes[labels] = list.size();
    Json& stat = list.emplace_back(Json{{"name", labels->find("event")}, {"value", bits}});
    if (const auto cpu = parse_unsigned(labels->find("cpu"))) stat["cpu"] = *cpu;
  }
  for (const auto& [family, labels, bits] : cgroup.figures()) {
    if (family == &kPerfRatio && indexes.contains(labels))
      list[indexes[labels]]["scaling_ratio"] = std::bit_cast<double>(bits);
  }
  return list;
}

using Placements = std::unordered_map<const Family*, Placement>;

const Placements& placements() {
  static const Placements kPlacements{
      {&kCpuUsage, place_cpu_usage},
      {&kCpuUsageByCpu, place_usage_of_cpu},
      {&kCpuUser, sum_at("/cpu/usage/user")},
      {&kCpuSystem, sum_at("/cpu/usage/system")},
      {&kCfsPeriods, sum_at("/cpu/cfs/periods")},
      {&kCfsThrottledPeriods, sum_at("/cpu/cfs/throttled_periods")},
      {&kCfsThrottled, sum_at("/cpu/cfs/throttled_time")},
      {&kCfsBurstPeriods, sum_at("/cpu/cfs/bursts_periods")},
      {&kCfsBurst, sum_at("/cpu/cfs/burst_time")},
      {&kSchedRun, sum_at("/cpu/schedstat/run_time")},
      {&kSchedWait, sum_at("/cpu/schedstat/runqueue_time")},
      {&kSchedPeriods, sum_at("/cpu/schedstat/run_periods")},
      {&kLoadAverage, sum_at("/cpu/load_average")},
      {&kCpuPressure, sum_at("/cpu/psi/some/total", kApiMicrosecond)},
      {&kMemoryPressure, sum_at("/memory/psi/some/total", kApiMicrosecond)},
      {&kIoPressure, sum_at("/diskio/psi/some/total", kApiMicrosecond)},
      {&kCpuStalled, sum_at("/cpu/psi/full/total", kApiMicrosecond)},
      {&kMemoryStalled, sum_at("/memory/psi/full/total", kApiMicrosecond)},
      {&kIoStalled, sum_at("/diskio/psi/full/total", kApiMicrosecond)},
      {&kMemoryUsage, sum_at("/memory/usage")},
      {&kMemoryPeak, sum_at("/memory/max_usage")},
      {&kMemoryCache, sum_at("/memory/cache")},
      {&kMemoryRss, sum_at("/memory/rss")},
      {&kMemorySwap, sum_at("/memory/swap")},
      {&kMemoryMapped, sum_at("/memory/mapped_file")},
      {&kWorkingSet, sum_at("/memory/working_set")},
      {&kActiveFile, sum_at("/memory/total_active_file")},
      {&kInactiveFile, sum_at("/memory/total_inactive_file")},
      {&kFileDirty, sum_at("/memory/file_dirty")},
      {&kFileWriteback, sum_at("/memory/file_writeback")},
      {&kPagesScanned, sum_at("/memory/pgscan")},
      {&kPagesStolen, sum_at("/memory/pgsteal")},
      {&kRefaultFile, sum_at("/memory/workingset_refault_file")},
      {&kRefaultAnon, sum_at("/memory/workingset_refault_anon")},
      {&kMemoryFailcnt, sum_at("/memory/failcnt")},
      {&kMemoryKernel, sum_at("/memory/kernel")},
      {&kEventsHigh, sum_at("/memory/events/high")},
      {&kEventsMax, sum_at("/memory/events/max")},
      {&kPageFaults, place_faults},
      {&kHugetlbUsage, of_huge_pages("usage")},
      {&kHugetlbPeak, of_huge_pages("max_usage")},
      {&kHugetlbFailcnt, of_huge_pages("failcnt")},
      {&kBlkioUsage, of_disk("io_service_bytes")},
      {&kBlkioRequests, of_disk("io_serviced")},
      {&kLayerUsage, of_filesystem("base_usage")},
      {&kFsLimit, of_filesystem("capacity")},
      {&kFsUsage, of_filesystem("usage")},
      {&kFsAvailable, of_filesystem("available")},
      {&kFsInodes, of_filesystem("inodes")},
      {&kFsFreeInodes, of_filesystem("inodes_free")},
      {&kReceivedBytes, of_interface("rx_bytes")},
      {&kReceivedPackets, of_interface("rx_packets")},
      {&kReceiveErrors, of_interface("rx_errors")},
      {&kReceiveDrops, of_interface("rx_dropped")},
      {&kSentBytes, of_interface("tx_bytes")},
      {&kSentPackets, of_interface("tx_packets")},
      {&kSendErrors, of_interface("tx_errors")},
      {&kSendDrops, of_interface("tx_dropped")},
      {&kTcpSockets, of_sockets("tcp")},
      {&kTcp6Sockets, of_sockets("tcp6")},
      {&kUdpSockets, of_sockets("udp")},
      {&kUdp6Sockets, of_sockets("udp6")},
      {&kTcpStatistics, place_tcp_statistic},
      {&kTasksState, place_tasks},
      {&kProcesses, sum_at("/processes/process_count")},
      {&kDescriptors, sum_at("/processes/fd_count")},
      {&kSockets, sum_at("/processes/socket_count")},
      {&kThreads, sum_at("/processes/threads_current")},
      {&kThreadsMax, sum_at("/processes/threads_max")},
      {&kOomKills, sum_at("/oom_events")},
      {&kHealth, place_health},
  };
  return kPlacements;
}

/// In the root cgroup's sample, each filesystem also has the I/O statistics of its disk.
const Placements& root_placements() {
  static const Placements kPlacements{
      {&kDiskReads, of_filesystem("reads_completed")},
      {&kDiskReadsMerged, of_filesystem("reads_merged")},
      {&kDiskSectorsRead, of_filesystem("sectors_read")},
      {&kDiskReadTime, of_filesystem("read_time", kApiMillisecond)},
      {&kDiskWrites, of_filesystem("writes_completed")},
      {&kDiskWritesMerged, of_filesystem("writes_merged")},
      {&kDiskSectorsWritten, of_filesystem("sectors_written")},
      {&kDiskWriteTime, of_filesystem("write_time", kApiMillisecond)},
      {&kDiskInFlight, of_filesystem("io_in_progress")},
      {&kDiskBusyTime, of_filesystem("io_time", kApiMillisecond)},
      {&kDiskWeightedTime, of_filesystem("weighted_io_time", kApiMillisecond)},
  };
  return kPlacements;
}

void place_all(const ApiSubject& cgroup, const Placements& table, Json& sample) {
  for (const ApiFigure& figure : cgroup.figures()) {
    const auto found = table.find(figure.family);
    if (found != table.end()) found->second(sample, figure);
  }
}

/// Removes each filesystem that lacks a capacity or a usage, and then the list of filesystems if it
/// is empty, because clients assume that both values are known and that a list has elements. Also
/// adds the members that are derived from other members.
void complete_sections(Json& sample, bool is_root) {
  if (sample.contains(Json::json_pointer("/network/interfaces")))
    sample["network"].update(Json(sample["network"]["interfaces"].front()));
  if (!sample.contains("filesystem")) return;
  auto& filesystems = sample["filesystem"].get_ref<Json::array_t&>();
  std::erase_if(filesystems, [](const Json& each) {
    return !each.contains("capacity") || !each.contains("usage");
  });
  for (Json& each : filesystems)
    each.update({{"type", "vfs"}, {"has_inodes", is_root && each.contains("inodes")}});
  if (filesystems.empty()) sample.erase("filesystem");
}

Json members_of(const Json& object, std::initializer_list<const char*> names) {
  Json chosen = Json::object();
  for (const char* name : names) {
    if (object.contains(name)) chosen[name] = object[name];
  }
  return chosen;
}

/// What the samples of v2.0 and v2.1 have in common.
Json as_v2_sample(Json sample) {
  if (sample.contains("task_stats")) sample["load_stats"] = sample["task_stats"];
  for (const char* name : {"task_stats", "oom_events", "health"}) sample.erase(name);
  if (sample.contains("network"))
    sample["network"] =
        members_of(sample["network"], {"interfaces", "tcp", "tcp6", "udp", "udp6", "tcp_advanced"});
  return sample;
}

/// Converts a filesystem of API v1 to the form of `machinestats`.
void to_machine_filesystem(Json& filesystem) {
  Json disk =
      members_of(filesystem, {"reads_completed", "reads_merged", "sectors_read", "writes_completed",
                              "writes_merged", "sectors_written", "io_in_progress"});
  for (const std::string what : {"read", "write", "io", "weighted_io"}) {
    if (filesystem.contains(what + "_time"))
      disk[what + "_duration"] = filesystem[what + "_time"].get<uint64_t>() * kApiMillisecond;
  }
  filesystem =
      members_of(filesystem, {"device", "type", "capacity", "usage", "available", "inodes_free"});
  filesystem["inline"] = std::move(disk);
}

}  // namespace

Json known_figures(const ApiSubject& cgroup) {
  const bool is_root = cgroup.identity().kind == SubjectKind::root;
  Json sample = Json::object();
  place_all(cgroup, placements(), sample);
  if (is_root) place_all(cgroup, root_placements(), sample);
  complete_sections(sample, is_root);
  if (sample.contains("cpu")) list_every_cpu(sample["cpu"], *cgroup.reading);
  if (Json list = perf_stats(cgroup); !list.empty()) sample["perf_stats"] = std::move(list);
  return sample;
}

void add_section_flags(const Json& figures, Json& object) {
  // A client that sees has_diskio indexes io_service_bytes, and likewise for the other sections.
  for (const auto& [flag, main_member] : {std::pair{"has_cpu", "/cpu/usage"},
                                          {"has_memory", "/memory/usage"},
                                          {"has_diskio", "/diskio/io_service_bytes"},
                                          {"has_hugetlb", "/hugetlb"},
                                          {"has_network", "/network"},
                                          {"has_processes", "/processes"},
                                          {"has_filesystem", "/filesystem"}})
    object[flag] = figures.contains(Json::json_pointer(main_member));
  object["has_custom_metrics"] = false;
}

Json as_v1_sample(Json sample) {
  return with_all_members(std::move(sample), ApiType::sample);
}

Json as_v2_0_sample(Json sample) {
  sample = as_v2_sample(std::move(sample));
  add_section_flags(sample, sample);
  sample["has_load"] = sample.contains("load_stats");
  return with_all_members(std::move(sample), ApiType::v2_0_sample);
}

Json as_v2_1_sample(Json sample) {
  sample = with_all_members(as_v2_sample(std::move(sample)), ApiType::v2_1_sample);
  if (!sample.contains("filesystem")) return sample;
  const Json layer = sample["filesystem"].front();
  sample["filesystem"] = {{"totalUsageBytes", layer["usage"]},
                          {"baseUsageBytes", layer.value("base_usage", uint64_t{0})}};
  if (layer.contains("inodes"))
    sample["filesystem"]["containter_inode_usage"] = layer["inodes"];  // as cAdvisor spells it
  return sample;
}

Json as_machine_sample(Json sample) {
  sample = members_of(as_v2_sample(std::move(sample)), {"timestamp", "cpu", "cpu_inst", "memory",
                                                        "network", "filesystem", "load_stats"});
  if (sample.contains("filesystem"))
    std::ranges::for_each(sample["filesystem"], to_machine_filesystem);
  return with_all_members(std::move(sample), ApiType::machine_sample);
}

void add_cpu_rates(Json& sample, const Reading& reading, const CgroupInterval& cgroup) {
  if (!sample.contains("cpu") || cgroup.seconds() <= 0) return;
  Json rates;
  for (const Family* family : {&kCpuUsage, &kCpuUsageByCpu, &kCpuUser, &kCpuSystem}) {
    for (const auto& [labels, ns] : cgroup.increases(*family)) {
      const auto per_second = static_cast<uint64_t>(static_cast<double>(ns) / cgroup.seconds());
      placements().at(family)(rates, {family, labels, per_second});
    }
  }
  if (rates.is_null()) return;
  list_every_cpu(rates["cpu"], reading);
  sample["cpu_inst"] = std::move(rates["cpu"]);
}

}  // namespace cgmeter
