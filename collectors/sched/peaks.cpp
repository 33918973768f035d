#include <unistd.h>

#include "collectors/sched/collectors.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kPeakCores{"container_cpu_peak_cores", Family::gauge, Family::real,
                            "The most CPUs used in any 100 ms of the latest window."};

using PeakRing = std::span<__u64, PEAK_CELLS>;

class PeaksCollector final : public SchedCollector {
 public:
  using SchedCollector::SchedCollector;

 private:
  void add(const CgroupSamples& samples, WorkloadId id, const Scrape* scrape) override {
    if (scrape == nullptr) return;
    constexpr double kMicrosecondsInPeak = double{RUN_STEP_NS * RUN_STEPS_IN_PEAK} / 1e3;
    sched_account& account = context().program.account(id);
    const auto step =
        static_cast<uint64_t>(Clock::now().time_since_epoch() / peak_step(settings()));
    const uint64_t run = highest(account.cpu_peaks, step).value_or(0);
    samples.add_real(kPeakCores, static_cast<double>(run) / kMicrosecondsInPeak);
    // Demand includes throttled time, which is measured only for the contention collector. Demand
    // is summed in fixed 100 ms steps and run time in a sliding window, so the peak of run time can
    // be the higher of the two.
    if (context().host.settings.collects("contention")) {
      const uint64_t demand = std::max(run, highest(account.demand_peaks, step).value_or(0));
      samples.add_real(kPeakDemand, static_cast<double>(demand) / kMicrosecondsInPeak);
    }

    // The BPF program samples a workload only while it runs, so the current working set counts as a
    // sample too. That sample is not stored, as it would change the peak that another scraper gets.
    const Number sampled = multiplied(highest(account.memory_peaks, step), page_bytes_);
    samples.add(kPeakWorkingSet, std::max(sampled, working_set_now(samples, *scrape)));
  }

  Number working_set_now(const CgroupSamples& samples, const Scrape& scrape) const {
    const bool was_collected = !scrape.reading.samples(kWorkingSet).empty();
    if (was_collected || !context().host.settings.exports("memory"))
      return scrape.reading.bits(kWorkingSet, samples.subject);
    Fetcher& figures = context().figures;
    return working_set(figures.memory(samples.cgroup, scrape).usage,
                       figures.memory_stat(samples.cgroup, scrape));
  }

  /// The highest value in the window that ends at `step`, or nullopt if the window has no sample.
  static Number highest(PeakRing ring, uint64_t step) {
    Number peak;
    for (__u64& shared : ring) {
      const uint64_t cell = read_shared(shared);
      if (cell == 0 || (cell >> PEAK_VALUE_BITS) + PEAK_STEPS_IN_WINDOW < step) continue;
      peak = std::max<Number>(peak, static_cast<uint32_t>(cell));
    }
    return peak;
  }

  uint64_t page_bytes_ = static_cast<uint64_t>(::getpagesize());
};

}  // namespace

std::unique_ptr<Collector> make_peaks_collector(const SchedContext& context) {
  return std::make_unique<PeaksCollector>(context);
}

}  // namespace cgmeter
