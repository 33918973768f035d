#include "metrics/verdict/knobs.h"

#include <array>

namespace cgmeter {
namespace {

struct KnobNames {
  bool HostFacts::*is_v2;
  std::string_view kubernetes;
  std::string_view engine;  // Docker, Podman and nerdctl have the same flags
  std::string_view systemd;
  std::string_view v2_file;
  std::string_view v1_file;
};

constexpr auto kCpuVersion = &HostFacts::cpu_is_v2;
constexpr auto kMemoryVersion = &HostFacts::memory_is_v2;
constexpr auto kIoVersion = &HostFacts::io_is_v2;

/// In the order of Knob.
constexpr auto kKnobNames = std::to_array<KnobNames>({
    {kCpuVersion, "limits.cpu", "--cpus", "CPUQuota", "cpu.max", "cpu.cfs_quota_us"},
    {kCpuVersion, "requests.cpu", "--cpu-shares", "CPUWeight", "cpu.weight", "cpu.shares"},
    {kCpuVersion, "the kubelet's CPU manager", "--cpuset-cpus", "AllowedCPUs", "cpuset.cpus",
     "cpuset.cpus"},
    {kMemoryVersion, "limits.memory", "--memory", "MemoryMax", "memory.max",
     "memory.limit_in_bytes"},
    {kMemoryVersion, "limits.memory", "", "MemoryHigh", "memory.high", "memory.high"},
    {kMemoryVersion, "", "--memory-reservation", "MemoryLow", "memory.low", "memory.low"},
    {kIoVersion, "", "--device-read-bps", "IOReadBandwidthMax", "rbps in io.max",
     "blkio.throttle.read_bps_device"},
    {kIoVersion, "", "--device-write-bps", "IOWriteBandwidthMax", "wbps in io.max",
     "blkio.throttle.write_bps_device"},
    {kIoVersion, "", "--device-read-iops", "IOReadIOPSMax", "riops in io.max",
     "blkio.throttle.read_iops_device"},
    {kIoVersion, "", "--device-write-iops", "IOWriteIOPSMax", "wiops in io.max",
     "blkio.throttle.write_iops_device"},
    {kCpuVersion, "the kubelet's podPidsLimit", "--pids-limit", "TasksMax", "pids.max", "pids.max"},
    {kCpuVersion, "", "--ulimit nofile", "LimitNOFILE", "ulimit -n", "ulimit -n"},
    {kCpuVersion, "", "unpause", "systemctl thaw", "0 in cgroup.freeze", "THAWED in freezer.state"},
});
static_assert(kKnobNames.size() == static_cast<size_t>(Knob::thaw) + 1);

/// On v1 systemd manages neither the cpuset controller nor the freezer, and ignores IOPS limits.
bool systemd_has_on_v1(Knob knob) {
  return knob != Knob::cpuset && knob != Knob::thaw && knob != Knob::read_requests &&
         knob != Knob::write_requests;
}

}  // namespace

std::string_view name_of(Knob knob, const CgroupInterval& cgroup) {
  const KnobNames& names = kKnobNames.at(static_cast<size_t>(knob));
  const bool is_v2 = cgroup.whole().later().host().*names.is_v2;
  const Identity& identity = cgroup.identity();
  std::string_view name;
  if (identity.kind == SubjectKind::pod || !identity.pod_namespace.empty()) {
    name = names.kubernetes;
  } else if (identity.kind == SubjectKind::container) {
    name = names.engine;
  } else if (identity.id.ends_with(".service") || identity.id.ends_with(".slice") ||
             identity.id.ends_with(".scope")) {
    if (is_v2 || systemd_has_on_v1(knob)) name = names.systemd;
  }
  if (!name.empty()) return name;
  return is_v2 ? names.v2_file : names.v1_file;
}

}  // namespace cgmeter
