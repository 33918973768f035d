#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kCpuStalled{"container_pressure_cpu_stalled_seconds_total", Family::counter,
                             Family::nanoseconds,
                             "Time in which every task with work waited for a CPU."};
constexpr Family kMemoryStalled{"container_pressure_memory_stalled_seconds_total", Family::counter,
                                Family::nanoseconds,
                                "Time in which every task with work waited for memory."};
constexpr Family kIoStalled{"container_pressure_io_stalled_seconds_total", Family::counter,
                            Family::nanoseconds,
                            "Time in which every task with work waited for I/O."};

/// As Fetcher::pressure().
constexpr std::array kPressureFamilies{&kCpuPressure,   &kCpuStalled, &kMemoryPressure,
                                       &kMemoryStalled, &kIoPressure, &kIoStalled};

void collect_pressure(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const auto times = context.figures.pressure(samples.cgroup, scrape);
    for (size_t i = 0; i < times.size(); ++i) samples.add(*kPressureFamilies.at(i), times.at(i));
  }
}

}  // namespace

const CollectorFactory make_pressure_collector = stateless<collect_pressure>;

}  // namespace cgmeter
