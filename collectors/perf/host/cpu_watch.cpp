#include "collectors/perf/host/cpu_watch.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/text.h"
#include "collectors/kernel/sysfs.h"

namespace cgmeter {
namespace {

Fd open_uevent_socket() {
  Fd socket(
      ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT));
  const sockaddr_nl kernel_group{AF_NETLINK, 0, 0, 1};
  if (socket && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&kernel_group),
                       sizeof kernel_group) != 0) {
    socket.reset();  // the sentinels still detect changes, at the next scrape
  }
  return socket;
}

bool was_offline(OpenGroup& sentinel) {
  std::array<Count, 2> counts;
  return sentinel.read(counts) == 0 && (sentinel.broken_up() || counts[0].enabled == 0);
}

}  // namespace

CpuWatch::CpuWatch(const CollectorContext& context, PerfKernel& kernel, const Topology& topology,
                   std::function<void()> on_uevent)
    : context_(context),
      kernel_(kernel),
      topology_(topology),
      on_uevent_(std::move(on_uevent)),
      uevents_(open_uevent_socket()) {
  if (uevents_) uevent_watch_.emplace(context.loop, uevents_.get(), [this] { read_uevents(); });
  take_changes();
}

std::set<int> CpuWatch::take_changes() {
  const auto online = read_online_cpus(context_.settings.paths.sysfs);
  if (!online) {
    context_.faults.report(Fault::topology, online.error());
    return {};
  }
  for (auto& [cpu, sentinel] : online_) {
    if (!std::binary_search(online->begin(), online->end(), cpu) ||
        (sentinel.group && was_offline(*sentinel.group))) {
      changed_.insert(cpu);
    }
  }
  for (const int cpu : changed_) online_.erase(cpu);
  for (const int cpu : *online) {
    if (!online_.contains(cpu)) changed_.insert(cpu);
    Sentinel& sentinel = online_[cpu];
    if (!topology_.is_chosen(cpu)) {
      sentinel = {};
    } else if (!sentinel.group) {
      open_sentinel(cpu, sentinel);
    }
  }
  return std::exchange(changed_, {});
}

void CpuWatch::open_sentinel(int cpu, Sentinel& sentinel) {
  auto lease = context_.descriptors.take(2);
  if (!lease) return;
  // Open the sentinel enabled, because that activates the CPU's perf context. A context whose first
  // event was a cgroup event stays inactive, and newer kernels then never run a CPU-wide event that
  // is enabled by ioctl.
  auto opened = OpenGroup::open(kernel_, dummy_group(2), -1, cpu, OpenGroup::Start::immediately);
  if (opened) sentinel = {std::move(*opened), std::move(*lease)};
}

void CpuWatch::read_uevents() {
  constexpr std::string_view kCpuDevice = "/devices/system/cpu/cpu";
  std::array<char, 256> message{};  // only the first string matters: "online@DEVICE"
  while (::recv(uevents_.get(), message.data(), message.size() - 1, 0) > 0) {
    const auto [action, device] = split_once(message.data(), '@');
    if ((action != "online" && action != "offline") || !device.starts_with(kCpuDevice)) continue;
    if (const auto cpu = parse_unsigned(device.substr(kCpuDevice.size()))) {
      changed_.insert(static_cast<int>(*cpu));
    }
  }
  if (!changed_.empty()) on_uevent_();
}

}  // namespace cgmeter
