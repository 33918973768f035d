#include "collectors/sched/collectors.h"

namespace cgmeter {
namespace {

constexpr Family kWaitDurations{
    .name = "container_cpu_wait_duration_seconds",
    .type = Family::histogram,
    .unit = Family::nanoseconds,
    .help = "How long single waits for a CPU lasted, counted as each ends.",
    .since_daemon = true};

class LatencyCollector final : public SchedCollector {
 public:
  using SchedCollector::SchedCollector;

 private:
  void add(const CgroupSamples& samples, WorkloadId id, const Scrape* /*scrape*/) override {
    sched_latencies& latencies = context().program.latencies(id);
    Histogram histogram{read_shared(latencies.sum), std::vector<uint64_t>(duration_bins().size())};
    std::ranges::transform(std::span(latencies.bins).first(histogram.counts.size()),
                           histogram.counts.begin(), read_shared<__u64>);
    samples.reading.add_histogram(kWaitDurations, samples.subject, std::move(histogram));
  }
};

}  // namespace

std::unique_ptr<Collector> make_latency_collector(const SchedContext& context) {
  return std::make_unique<LatencyCollector>(context);
}

}  // namespace cgmeter
