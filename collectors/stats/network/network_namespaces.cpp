#include "collectors/stats/network/network_namespaces.h"

#include <sys/stat.h>

#include <unordered_map>

namespace cgmeter {

const std::vector<NetworkNamespace>& NetworkNamespaces::of(const Scrape& scrape) {
  if (std::exchange(scrape_, scrape.number) == scrape.number) return namespaces_;
  namespaces_.clear();
  std::unordered_map<ino_t, size_t> by_inode;
  const auto earlier = std::exchange(members_, {});
  const auto hosts = identify(processes_.main_process(scrape, root_));
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Cgroup& cgroup = samples.cgroup;
    if (!cgroup.is_root() && !(cgroup.container && cgroup.container->reports_network)) continue;
    std::optional<int> pid;
    std::optional<ino_t> inode;
    // If the container's init process has the same PID and network namespace as at the last scrape,
    // skip main_process(), which would check the process's cgroup again.
    const auto known = earlier.find(cgroup.instance);
    if (known != earlier.end() && cgroup.container &&
        cgroup.container->pid == known->second.first &&
        identify(known->second.first) == known->second.second) {
      std::tie(pid, inode) = known->second;
    } else {
      pid = processes_.main_process(scrape, cgroup);
      inode = identify(pid);
    }
    if (!pid || !inode) continue;
    if (proc_.real()) members_[cgroup.instance] = {*pid, *inode};
    const auto [entry, is_new] = by_inode.try_emplace(*inode, namespaces_.size());
    if (is_new) namespaces_.push_back({*pid, {}, inode == hosts});
    namespaces_[entry->second].cgroups.push_back(&samples);
  }
  return namespaces_;
}

std::optional<ino_t> NetworkNamespaces::identify(std::optional<int> pid) {
  // Each namespace has its own inode for /proc/PID/net/dev. Unlike /proc/PID/ns/net, that file is
  // accessible without CAP_SYS_PTRACE.
  struct stat status {};
  if (!pid || ::fstatat(proc_.root(), proc_.of_process(*pid, "net/dev"), &status, 0) != 0) {
    return std::nullopt;
  }
  return status.st_ino;
}

}  // namespace cgmeter
