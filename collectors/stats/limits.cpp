#include <algorithm>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kCpuShares{"container_spec_cpu_shares", Family::gauge, Family::count,
                            "Weight against sibling cgroups, where 1024 is the default."};
constexpr Family kSwapLimit{
    "container_spec_memory_swap_limit_bytes", Family::gauge, Family::count,
    "Limit on swap (v2) or on memory and swap together (v1), or 0 without one."};
constexpr Family kReservation{"container_spec_memory_reservation_limit_bytes", Family::gauge,
                              Family::count,
                              "Memory that reclaim takes last, or 0 without a reservation."};

class LimitsCollector final : public Collector {
 public:
  explicit LimitsCollector(StatsContext& context) : values_(context), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      if (values_.is_v2(Controller::cpu)) {
        add_cpu_v2(cgroup, samples);
      } else {
        add_cpu_v1(cgroup, samples);
      }
      if (cgroup.is_root()) {
        const HostMemory& host = proc_.memory(scrape.number);
        samples.add(kMemoryLimit, host.total);
        samples.add(kSwapLimit, host.swap_total);
        samples.add(kReservation, 0);
      } else if (values_.is_v2(Controller::memory)) {
        samples.add(kMemoryLimit, bytes(cgroup, "memory.max"));
        samples.add(kSwapLimit, bytes(cgroup, "memory.swap.max"));
        // Docker writes a reservation to memory.low, the kubelet to memory.min.
        samples.add(kReservation,
                    std::max<Number>({bytes(cgroup, "memory.min"), bytes(cgroup, "memory.low")}));
      } else {
        samples.add(kMemoryLimit, bytes(cgroup, "memory.limit_in_bytes"));
        samples.add(kSwapLimit, bytes(cgroup, "memory.memsw.limit_in_bytes"));
        samples.add(kReservation, bytes(cgroup, "memory.soft_limit_in_bytes"));
      }
    }
  }

 private:
  void add_cpu_v1(const Cgroup& cgroup, const CgroupSamples& samples) {
    samples.add(kCpuPeriod, cpu_setting(cgroup, "cpu.cfs_period_us"));
    samples.add(kCpuShares, cpu_setting(cgroup, "cpu.shares"));
    const Number quota = values_.limit(cgroup, Controller::cpu, "cpu.cfs_quota_us");
    if (quota != kUnlimited) samples.add(kCpuQuota, quota);
  }

  void add_cpu_v2(const Cgroup& cgroup, const CgroupSamples& samples) {
    if (const auto bandwidth = values_.setting(cgroup, Controller::cpu, "cpu.max", parse_cpu_max)) {
      samples.add(kCpuPeriod, bandwidth->period_us);
      if (bandwidth->quota_us != kUnlimited) samples.add(kCpuQuota, bandwidth->quota_us);
    }
    if (const Number weight = cpu_setting(cgroup, "cpu.weight")) {
      samples.add(kCpuShares, shares_of_weight(*weight));
    }
  }

  Number cpu_setting(const Cgroup& cgroup, std::string_view file) {
    return values_.setting(cgroup, Controller::cpu, file, parse_single_number);
  }

  Number bytes(const Cgroup& cgroup, std::string_view file) {
    constexpr uint64_t kLargestLimit = uint64_t{1} << 62;  // for none, v1 has nearly 2^63
    const Number limit = values_.limit(cgroup, Controller::memory, file);
    return limit > kLargestLimit ? 0 : limit;
  }

  CgroupValues values_;
  ProcFiles& proc_;
};

}  // namespace

std::unique_ptr<Collector> make_limits_collector(StatsContext& context) {
  return std::make_unique<LimitsCollector>(context);
}

}  // namespace cgmeter
