#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "collectors/tree/process_table.h"

namespace cgmeter {

struct NetworkNamespace {
  int pid = 0;                                ///< a process in the namespace
  std::vector<const CgroupSamples*> cgroups;  ///< the cgroups that export its statistics
  bool is_host = false;

  void add(const Family& family, uint64_t value, const LabelSet& labels) const {
    for (const CgroupSamples* samples : cgroups) samples->add(family, value, labels);
  }
};

/// Groups a scrape's cgroups by network namespace, so that each namespace's files are read once.
class NetworkNamespaces {
 public:
  NetworkNamespaces(const Cgroup& root, ProcessTable& processes, ProcFiles& proc)
      : root_(root), processes_(processes), proc_(proc) {}

  const std::vector<NetworkNamespace>& of(const Scrape& scrape);

 private:
  /// An inode number that identifies the network namespace of the process `pid`.
  std::optional<ino_t> identify(std::optional<int> pid);

  const Cgroup& root_;
  ProcessTable& processes_;
  ProcFiles& proc_;
  std::optional<uint64_t> scrape_;
  std::vector<NetworkNamespace> namespaces_;
  std::unordered_map<uint64_t, std::pair<int, ino_t>> members_;  // by Cgroup::instance
};

}  // namespace cgmeter
