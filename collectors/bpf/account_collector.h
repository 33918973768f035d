#pragma once

#include "collectors/bpf/workload_ids.h"

namespace cgmeter {

/// A collector that exports values from each workload's account in a WorkloadProgram.
class AccountCollector : public Collector {
 public:
  explicit AccountCollector(WorkloadIds& ids) : ids_(ids) {}

  void collect(const Scrape& scrape) override {
    ids_.prepare(scrape);
    for (const CgroupSamples& samples : scrape.cgroups) {
      const WorkloadId id = ids_.id_of(samples.cgroup);
      if (id != 0 && scrape.reading.subjects()[samples.subject].is_workload)
        add(samples, id, &scrape);
    }
  }
  void collect_last(const CgroupSamples& samples) override {
    if (const WorkloadId id = ids_.id_of(samples.cgroup)) add(samples, id, nullptr);
  }
  bool holds_last_counts() const override { return true; }

 protected:
  /// `scrape` is null for a removed cgroup, which has no gauges.
  virtual void add(const CgroupSamples& samples, WorkloadId id, const Scrape* scrape) = 0;

 private:
  WorkloadIds& ids_;
};

}  // namespace cgmeter
