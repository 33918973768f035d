#include <unistd.h>

#include "collectors/sched/collectors.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kPeakCores{"container_cpu_peak_cores", Family::gauge, Family::real,
                            "The most CPUs used in any 100 ms of the latest window."};
constexpr Family kPeakWorkingSet{"container_memory_peak_working_set_bytes", Family::gauge,
                                 Family::count, "The largest working set in the latest window."};

using PeakRing = std::span<__u64, RING_CELLS>;

class PeaksCollector final : public AccountCollector {
 public:
  using AccountCollector::AccountCollector;

  void collect(const Scrape& scrape) override {
    working_sets_.assign(scrape.reading.subjects().size(), {});
    for (const Sample& sample : scrape.reading.samples(kWorkingSet))
      working_sets_[sample.subject] = sample.bits;
    AccountCollector::collect(scrape);
  }

 private:
  void add(const CgroupSamples& samples, Ticket ticket) override {
    if (samples.cgroup.removed) return;  // as other gauges, these end with it
    constexpr double kMicrosecondsInPeak = double{RUN_STEP_NS * RUN_STEPS_IN_PEAK} / 1e3;
    sched_account& account = accounts().program().account(ticket);
    const auto step =
        static_cast<uint64_t>(Clock::now().time_since_epoch() / peak_step(settings()));
    const uint64_t run = highest(account.cpu_peaks, step).value_or(0);
    samples.add_real(kPeakCores, static_cast<double>(run) / kMicrosecondsInPeak);

    // A workload that doesn't run is not sampled, so what a reading finds is a sample too.
    if (const Number bytes = working_sets_[samples.subject])
      raise(account.memory_peaks, step, (*bytes + page_bytes_ - 1) / page_bytes_);
    samples.add(kPeakWorkingSet, multiplied(highest(account.memory_peaks, step), page_bytes_));
  }

  /// Nothing if the window has no sample.
  static Number highest(PeakRing ring, uint64_t step) {
    Number peak;
    for (__u64& shared : ring) {
      const uint64_t cell = read_shared(shared);
      if (cell == 0 || (cell >> PEAK_VALUE_BITS) + PEAK_STEPS_IN_WINDOW < step) continue;
      peak = std::max<Number>(peak, static_cast<uint32_t>(cell));
    }
    return peak;
  }

  static void raise(PeakRing ring, uint64_t step, uint64_t value) {
    const std::atomic_ref cell(ring[step % RING_CELLS]);
    const __u64 wanted = step << PEAK_VALUE_BITS | std::min<uint64_t>(value, UINT32_MAX);
    for (__u64 held = cell.load(); held < wanted && !cell.compare_exchange_weak(held, wanted);) {
    }
  }

  uint64_t page_bytes_ = static_cast<uint64_t>(::getpagesize());
  std::vector<Number> working_sets_;  // by subject, in the current scrape
};

}  // namespace

std::unique_ptr<Collector> make_peaks_collector(const SchedSettings& settings,
                                                WorkloadAccounts& accounts) {
  return std::make_unique<PeaksCollector>(settings, accounts);
}

}  // namespace cgmeter
