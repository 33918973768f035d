#include "collectors/kernel/proc_files.h"
#include "collectors/stats/factories.h"
#include "collectors/tree/values.h"

namespace cgmeter {
namespace {

struct PressureResource {
  std::string_view cgroup_file;
  const char* host_file;
  Family some;
  Family full;
};

constexpr auto kPressureResources = std::to_array<PressureResource>({
    {"cpu.pressure",
     "pressure/cpu",
     {"container_pressure_cpu_waiting_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which some task waited for a CPU."},
     {"container_pressure_cpu_stalled_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which every task with work waited for a CPU."}},
    {"memory.pressure",
     "pressure/memory",
     {"container_pressure_memory_waiting_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which some task waited for memory."},
     {"container_pressure_memory_stalled_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which every task with work waited for memory."}},
    {"io.pressure",
     "pressure/io",
     {"container_pressure_io_waiting_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which some task waited for I/O."},
     {"container_pressure_io_stalled_seconds_total", Family::counter, Family::nanoseconds,
      "Time in which every task with work waited for I/O."}},
});

class PressureCollector final : public Collector {
 public:
  PressureCollector(const CollectorContext& context, std::shared_ptr<ProcFiles> proc)
      : values_(context), proc_(std::move(proc)) {}

  void collect(const Scrape& scrape, Reading& reading) override {
    for (const Cgroup* cgroup : scrape.cgroups) {
      const CgroupSamples samples(reading, *cgroup);
      for (const PressureResource& resource : kPressureResources) {
        auto pressure =
            values_.statistic(*cgroup, Controller::unified, resource.cgroup_file, parse_pressure);
        if (!pressure && cgroup->is_root()) {
          pressure = proc_->parsed(resource.host_file, parse_pressure);
        }
        if (!pressure) continue;
        samples.add_microseconds(resource.some, pressure->some_us);
        samples.add_microseconds(resource.full, pressure->full_us);
      }
    }
  }

 private:
  CgroupValues values_;
  std::shared_ptr<ProcFiles> proc_;
};

}  // namespace

std::unique_ptr<Collector> make_pressure_collector(const CollectorContext& context,
                                                   std::shared_ptr<ProcFiles> proc) {
  return std::make_unique<PressureCollector>(context, std::move(proc));
}

}  // namespace cgmeter
