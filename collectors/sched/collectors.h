#pragma once

#include <memory>

#include "collectors/sched/workload_accounts.h"

namespace cgmeter {

/// Whether one of the three collectors below is on.
inline bool wants_scheduler_followed(const Settings& settings) {
  return settings.collects("contention") || settings.collects("peaks") ||
         settings.collects("latency");
}

/// `accounts` must outlive each of these. They serve workloads only.
std::unique_ptr<Collector> make_contention_collector(const SchedSettings& settings,
                                                     WorkloadAccounts& accounts);
/// Runs after the memory collector, whose working sets it takes in.
std::unique_ptr<Collector> make_peaks_collector(const SchedSettings& settings,
                                                WorkloadAccounts& accounts);
std::unique_ptr<Collector> make_latency_collector(const SchedSettings& settings,
                                                  WorkloadAccounts& accounts);

/// What the three have in common.
class AccountCollector : public Collector {
 public:
  AccountCollector(const SchedSettings& settings, WorkloadAccounts& accounts)
      : settings_(settings), accounts_(accounts) {}

  void collect(const Scrape& scrape) override {
    accounts_.prepare(scrape);
    for (const CgroupSamples& samples : scrape.cgroups) {
      if (scrape.reading.subjects()[samples.subject].is_workload) collect_kept(samples);
    }
  }
  void collect_kept(const CgroupSamples& samples) override {
    if (const Ticket ticket = accounts_.ticket_of(samples.cgroup)) add(samples, ticket);
  }

 protected:
  /// The cgroup may have been removed.
  virtual void add(const CgroupSamples& samples, Ticket ticket) = 0;
  const SchedSettings& settings() const { return settings_; }
  WorkloadAccounts& accounts() const { return accounts_; }

 private:
  const SchedSettings& settings_;
  WorkloadAccounts& accounts_;
};

}  // namespace cgmeter
