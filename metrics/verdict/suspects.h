#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "metrics/verdict/vitals.h"

namespace cgmeter {

/// Who may be behind a stall on memory or I/O. It keeps its answers, as a stall of the whole node
/// has every workload ask the same.
class Suspects {
 public:
  /// Less is noise, whether it is read again after reclaim or moved by a suspect.
  static constexpr double kLeastBytesPerSecond = 1 << 20;

  enum MemoryLimit { none, high, max };

  explicit Suspects(const Intervals& all) : all_(all) {}

  const Intervals& all() const { return all_; }
  /// Which of the cgroup's own limits it ran into.
  MemoryLimit limit_reached(const Interval& cgroup);
  /// The other workloads with the most memory below the cgroup `scope`, or anywhere if it is empty.
  std::vector<Party> holding_memory(const Interval& victim, const std::string& scope);
  /// The other workloads with the most I/O on those devices, or on any if there are none.
  std::vector<Party> using_disks(const Interval& victim, const std::vector<std::string>& devices);

 private:
  std::vector<Party> rank(double least,
                          const std::function<double(const Interval&)>& bytes_of) const;
  double own_hits(const Interval& cgroup, CgroupVitals::Figure figure) const;

  const Intervals& all_;
  std::map<const Interval*, MemoryLimit> limits_;
  std::map<std::string, std::vector<Party>> by_scope_;
  std::map<std::vector<std::string>, std::vector<Party>> by_devices_;
};

}  // namespace cgmeter
