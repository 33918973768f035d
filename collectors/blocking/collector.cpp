#include "collectors/blocking/collector.h"

#include <algorithm>
#include <map>

#include "collectors/bpf/account_collector.h"
#include "collectors/bpf/culprits.h"
#include "collectors/kernel/block_devices.h"
#include "metrics/blocking_families.h"
#include "metrics/io_families.h"

namespace cgmeter {
namespace {

static_assert(kBlockedCauseNames.size() == BLOCKED_CAUSES);

constexpr CulpritKind kDiskCulprits{.named = &kIoWaitByNeighbor,
                                    .all = &kIoWaitByCulprit,
                                    .unit_bits = IO_WAIT_UNIT_BITS,
                                    .min_total = 1'000'000,
                                    .min_recent_score = 10'000'000};
constexpr CulpritKind kEvictors{.named = &kEvictedByNeighbor,
                                .all = &kEvictedByCulprit,
                                .unit_bits = EVICTION_UNIT_BITS,
                                .min_total = 1 << 20,
                                .min_recent_score = 1 << 20};

/// Has no family on /metrics. Only verdicts use these culprits.
constexpr CulpritKind kDelayers{.all = &kRequestDelayByCulprit, .unit_bits = IO_WAIT_UNIT_BITS};
constexpr size_t kExportedHarms = 2;

/// How many culprits may get a series of their own, besides "other", for each of a workload's
/// `harms` kinds of harm. `causes` is the number of the workload's series by cause. With the
/// default of three neighbours, a workload has at most 9 series of causes and culprits together,
/// unless it has a series for every cause.
size_t max_named_for_harm(size_t neighbors, size_t causes, size_t harms) {
  constexpr size_t kFreeSeries = 3;
  const size_t each =
      (kFreeSeries + kExportedHarms * neighbors - std::min(causes, kExportedHarms * neighbors)) /
      harms;
  return std::min(neighbors, std::max<size_t>(each, 2) - 1);
}

class BlockingCollector final : public AccountCollector {
 public:
  BlockingCollector(const CollectorContext& context, ProcFiles& proc, WorkloadIds& ids,
                    BlockingProgram& program)
      : AccountCollector(ids),
        settings_(context.settings),
        proc_(proc),
        program_(program),
        // On cgroup v1 the families of add_disk_times() come from the I/O scheduler's files
        // instead.
        times_disks_(context.files.mounts().is_v2(Controller::blkio) &&
                     settings_.exports("diskio")),
        culprits_{
            {{kDiskCulprits, context, ids}, {kEvictors, context, ids}, {kDelayers, context, ids}}} {
    for (size_t i = 0; i < cause_labels_.size(); ++i)
      cause_labels_.at(i) = {{"cause", kBlockedCauseNames.at(i)}};
  }

  void collect(const Scrape& scrape) override {
    devices_.reset();
    AccountCollector::collect(scrape);
  }

 private:
  void add(const CgroupSamples& samples, WorkloadId id, const Scrape* /*scrape*/) override {
    const bool is_scrape = samples.reading.purpose() == Reading::Purpose::scrape;
    blocking_account& account = program_.account(id);
    size_t causes = 0;
    for (size_t i = 0; i < BLOCKED_CAUSES; ++i) {
      const uint64_t ns = read_shared(std::span(account.blocked)[i]);
      // Zeros are left out, except for BLOCKED_IO outside a scrape: a verdict must be able to tell
      // "never blocked" from "not measured".
      if (ns == 0 && (is_scrape || i != BLOCKED_IO)) continue;
      samples.add(kBlocked, ns, cause_labels_.at(i));
      ++causes;
    }
    const std::array<uint64_t, HARMS> harms{
        read_shared(account.harms[HARM_IO_WAIT]), read_shared(account.harms[HARM_EVICTION]),
        is_scrape ? 0 : read_shared(account.harms[HARM_REQUEST_DELAY])};
    for (const harm kind : {HARM_IO_WAIT, HARM_EVICTION, HARM_REQUEST_DELAY}) {
      if (harms.at(kind) == 0) continue;
      culprit_table table = program_.culprits_of(id, kind);
      const auto suffered = static_cast<size_t>(HARMS - std::ranges::count(harms, 0));
      culprits_.at(kind).add(samples, id, table, harms.at(kind),
                             max_named_for_harm(settings_.sched.neighbors, causes, suffered));
    }
    if (times_disks_) add_disk_times(samples, account);
    if (!is_scrape) add_details(samples, account);
  }

  static void add_details(const CgroupSamples& samples, blocking_account& account) {
    for (const auto& [family, total] : {std::pair{&kReclaimOnCpu, &account.reclaim_on_cpu},
                                        {&kIoWaitByOthers, &account.harms[HARM_IO_WAIT]},
                                        {&kEvictedByOthers, &account.harms[HARM_EVICTION]},
                                        {&kRequests, &account.requests},
                                        {&kRequestTime, &account.latency},
                                        {&kRequestDelay, &account.harms[HARM_REQUEST_DELAY]},
                                        {&kRequestBytesRead, &account.bytes[DISK_READ]},
                                        {&kRequestBytesWritten, &account.bytes[DISK_WRITE]},
                                        {&kWritebackBytes, &account.writeback_bytes}}) {
      // These three families get a sample even at 0, because verdicts distinguish 0 from unknown.
      const bool needs_zero =
          family == &kRequests || family == &kRequestTime || family == &kWritebackBytes;
      if (const uint64_t value = read_shared(*total); value > 0 || needs_zero)
        samples.add(*family, value);
    }
  }

  void add_disk_times(const CgroupSamples& samples, blocking_account& account) {
    constexpr uint32_t kMinorBits = 20;
    // Two CPUs that add a disk at once may give it two entries.
    std::map<uint32_t, std::pair<uint64_t, uint64_t>> by_device;
    for (disk_use& use : account.disks) {
      const uint32_t device = read_shared(use.device);
      if (device == 0) continue;
      by_device[device].first += read_shared(use.latency[DISK_READ]);
      by_device[device].second += read_shared(use.latency[DISK_WRITE]);
    }
    for (const auto& [device, ns] : by_device) {
      if (!devices_) devices_.emplace(settings_.paths.sysfs, proc_);
      const LabelSet labels{
          {"device", devices_->name({device >> kMinorBits, device % (1U << kMinorBits)})}};
      samples.add(kDiskReadTime, ns.first, labels);
      samples.add(kDiskWriteTime, ns.second, labels);
      samples.add(kDiskBusyTime, ns.first + ns.second, labels);
    }
  }

  const Settings& settings_;
  ProcFiles& proc_;
  BlockingProgram& program_;
  bool times_disks_;
  std::array<CulpritSamples, HARMS> culprits_;
  ByBlockedCause<LabelSet> cause_labels_;
  std::optional<BlockDevices> devices_;  // of the latest scrape
};

}  // namespace

std::unique_ptr<Collector> make_blocking_collector(const CollectorContext& context, ProcFiles& proc,
                                                   WorkloadIds& ids, BlockingProgram& program) {
  return std::make_unique<BlockingCollector>(context, proc, ids, program);
}

}  // namespace cgmeter
