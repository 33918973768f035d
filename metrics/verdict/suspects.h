#pragma once

#include <functional>
#include <map>
#include <set>

#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// What a verdict needs to know of the other workloads: their names, and which of them may have
/// caused a stall on memory or I/O. The results are cached, because when the whole node stalls,
/// the same queries are made for every workload.
class Suspects {
 public:
  /// A lower rate is noise, both for pages that are read back and for a suspect's I/O.
  static constexpr double kMinBytesPerSecond = 1 << 20;

  enum class LimitReached { none, high, max, unknown };
  using Disks = std::set<std::string>;

  explicit Suspects(const Interval& interval);

  /// The name, followed by the cgroup's path if another workload has the same name.
  std::string unique_name(const std::string& name, const std::string& id) const;

  /// Which of its own memory limits the cgroup ran into.
  LimitReached limit_reached(const CgroupInterval& cgroup);
  /// The other workloads with the most memory below the cgroup `scope`, or anywhere if it is empty.
  std::vector<Contributor> holding_memory(const CgroupInterval& victim, const std::string& scope);
  /// The other workloads with the most I/O on one of `disks`, or on any disk if `disks` is empty.
  std::vector<Contributor> using_disks(const CgroupInterval& victim, const Disks& disks);

 private:
  LimitReached find_limit_reached(const CgroupInterval& cgroup) const;
  std::optional<double> own_hits(const CgroupInterval& cgroup, const Family& family) const;
  std::vector<Contributor> rank(double least,
                                const std::function<double(const CgroupInterval&)>& bytes_of) const;

  const Interval& interval_;
  std::map<std::string_view, std::set<std::string_view>> ids_by_name_;
  std::map<const CgroupInterval*, LimitReached> limits_;
  std::map<std::string, std::vector<Contributor>> by_scope_;
  std::map<Disks, std::vector<Contributor>> by_disks_;
};

/// The bytes that the cgroup read and wrote, for each disk on which it did either.
std::map<std::string, double> bytes_by_disk(const CgroupInterval& cgroup);

}  // namespace cgmeter
