#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

struct PressureResource {
  std::string_view cgroup_file;
  const char* host_file;
  const Family* some;
  Family full;
};

constexpr auto kPressureResources = std::to_array<PressureResource>({
    {"cpu.pressure",
     "pressure/cpu",
     &kCpuPressure,
     {"container_pressure_cpu_stalled_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which every task with work waited for a CPU."}},
    {"memory.pressure",
     "pressure/memory",
     &kMemoryPressure,
     {"container_pressure_memory_stalled_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which every task with work waited for memory."}},
    {"io.pressure",
     "pressure/io",
     &kIoPressure,
     {"container_pressure_io_stalled_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which every task with work waited for I/O."}},
});

void collect_pressure(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Cgroup& cgroup = samples.cgroup;
    for (const PressureResource& resource : kPressureResources) {
      Pressure pressure;
      const auto parse = [&](std::string_view text) { return parse_pressure(text, pressure); };
      context.values.statistic(cgroup, Controller::unified, resource.cgroup_file, parse);
      if (!pressure.some_us && !pressure.full_us && cgroup.is_root()) {
        context.proc.parsed(resource.host_file, parse);
      }
      samples.add_microseconds(*resource.some, pressure.some_us);
      samples.add_microseconds(resource.full, pressure.full_us);
    }
  }
}

}  // namespace

const CollectorFactory make_pressure_collector = stateless<collect_pressure>;

}  // namespace cgmeter
