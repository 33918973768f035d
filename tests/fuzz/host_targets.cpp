// The kernel's files. Containers choose some of what is in them, such as names.

#include <algorithm>
#include <set>

#include "base/text.h"
#include "collectors/kernel/cpu_shares.h"
#include "collectors/kernel/io_parse.h"
#include "collectors/kernel/mount_parse.h"
#include "collectors/kernel/net_parse.h"
#include "collectors/kernel/proc_parse.h"
#include "collectors/kernel/thread_parse.h"
#include "collectors/perf/host/topology.h"
#include "tests/fuzz/targets.h"

namespace cgmeter::fuzz {
namespace {

/// Or else two series would have the same labels.
template <typename Item, typename Key>
void expect_distinct(const std::vector<Item>& items, Key Item::*key, const char* promise) {
  std::set<Key> keys;
  for (const Item& item : items) expect(keys.insert(item.*key).second, promise);
}

}  // namespace

void cgroup_files(std::string_view input) {
  constexpr auto kKeys = std::to_array<std::string_view>({"rbytes", "Read", "usage_usec"});
  if (const Number number = parse_single_number(input)) {
    const uint64_t shares = shares_of_weight(*number, WeightFormula::curved);
    expect(shares <= 262144, "shares are in the kernel's range");
  }
  parse_limit(input);
  parse_cpu_max(input);
  Pressure pressure;
  parse_pressure(input, pressure);
  parse_range_list(input);
  std::vector<uint64_t> numbers;
  parse_number_list(input, numbers);
  std::vector<int> pids;
  parse_pid_list(input, pids);
  expect(std::ranges::none_of(pids, [](int pid) { return pid < 0; }), "no PID is negative");
  std::array<Number, kKeys.size()> values;
  parse_keyed(input, kKeys, values);
  std::vector<NumaAmount> amounts;
  parse_numa_stat(input, amounts);
  std::vector<IoLimit> limits;
  for (const std::string_view v1_key : {"", "rbps"}) parse_io_limits(input, v1_key, limits);
  std::vector<DeviceValues> devices;
  for (const auto parse : {parse_io_stat, parse_blkio}) {
    if (!parse(input, kKeys, devices)) continue;
    expect_distinct(devices, &DeviceValues::device, "a device has one entry");
  }
}

void proc_files(std::string_view input) {
  parse_meminfo(input);
  parse_process_cgroup(input, "");
  parse_process_cgroup(input, "memory");
  parse_task_state(input);
  parse_schedstat(input);
  parse_thread_stat(input);
  parse_system_call(input);
  for (const auto& [waiter, holder] : parse_lock_waits(input).value_or(std::vector<LockWait>()))
    expect(waiter >= 0 && holder >= 0, "no PID is negative");
  parse_open_files_limit(input);
  parse_os_name(input);
  std::optional<SocketTable> sockets;
  parse_socket_table(input, sockets);
  parse_root_upper_directory(input);
  cpu_id(input);
  std::vector<DiskStatistics> disks;
  parse_diskstats(input, disks);
  std::vector<InterfaceCounters> interfaces;
  parse_net_dev(input, interfaces);
  expect_distinct(interfaces, &InterfaceCounters::name, "interfaces have distinct names");
  std::vector<TcpStatistic> statistics;
  parse_tcp_statistics(input, statistics);
  expect_distinct(statistics, &TcpStatistic::name, "TCP statistics have distinct names");
  expect_distinct(parse_filesystems(input), &Filesystem::device, "filesystems have distinct names");
}

}  // namespace cgmeter::fuzz
