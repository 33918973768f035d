#include <set>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "collectors/kernel/proc_parse.h"
#include "collectors/kernel/sysfs.h"
#include "collectors/stats/context.h"
#include "collectors/stats/machine/machine_description.h"
#include "metrics/machine_families.h"

namespace cgmeter {
namespace {

constexpr Family kMachineBooks{"machine_cpu_books", Family::gauge, Family::count,
                               "Books of CPUs, on s390."};
constexpr Family kMachineDrawers{"machine_cpu_drawers", Family::gauge, Family::count,
                                 "Drawers of CPUs, on s390."};
constexpr Family kMachineError{"machine_scrape_error", Family::gauge, Family::count,
                               "1 if the machine's CPUs or memory could not be read, else 0."};

struct CpuModel {
  LabelSet vendor;
  uint64_t khz = 0;
};

/// Call this only once: before Linux 5.19, reading cpuinfo interrupts every x86 CPU.
CpuModel read_cpu_model(const Paths& paths) {
  const std::string text = read_file(join_path(paths.procfs, "cpuinfo")).or_absent().value_or("");
  const auto first = [&](std::string_view key) { return cpuinfo_field(text, key).value_or(""); };
  Number khz =
      read_number(join_path(paths.sysfs, "devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq"));
  std::string digits(first("cpu MHz"));  // MHz with three decimals, so kHz without the dot
  std::erase(digits, '.');
  if (!khz) khz = parse_unsigned(digits);
  return {{{"vendor", first("vendor_id")}}, khz.value_or(0)};
}

class MachineCollector final : public Collector {
 public:
  explicit MachineCollector(StatsContext& context)
      : settings_(context.settings), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    const HostMemory& memory = proc_.memory(scrape.number);
    const Hardware now{online_cpus_or_none(settings_.paths.sysfs), memory.total, memory.swap_total};
    description_.add_to(scrape.reading, now,
                        [&](MachineFamilies& families) { describe(memory, families); });
    scrape.reading.add(kCpuModel, scrape.reading.machine(), model_.khz, model_.vendor);
  }

 private:
  /// The values that hotplug can change: the online CPUs, and the total bytes of memory and of
  /// swap.
  using Hardware = std::tuple<std::vector<int>, Number, Number>;

  void describe(const HostMemory& memory, MachineFamilies& families) const {
    const auto cpus = online_cpu_directories(settings_.paths.sysfs);
    if (!cpus.empty()) add_cpus(cpus, families);
    if (memory.total) families.add(kMachineMemory, *memory.total);
    if (memory.swap_total) families.add(kMachineSwap, *memory.swap_total);
    add_modules(families);
    families.add_without_identity(kMachineError, cpus.empty() || !memory.total ? 1 : 0);
    add_versions(families);
  }

  static void add_cpus(const std::map<uint64_t, std::string>& cpus, MachineFamilies& families) {
    const auto count_distinct = [&](std::initializer_list<const char*> files) {
      std::set<std::string> values;
      for (const auto& [cpu, path] : cpus) {
        std::string value;
        for (const char* file : files) {
          if (const auto line = read_line(path + "/topology/" + file))
            value.append(*line).append(" ");
        }
        if (!value.empty()) values.insert(std::move(value));
      }
      return values.size();
    };
    families.add(kMachineCpus, cpus.size());
    // Core IDs can repeat within a socket, across dies, but no two cores share a thread.
    const size_t cores = count_distinct({"physical_package_id", "core_id", "thread_siblings_list"});
    const size_t sockets = count_distinct({"physical_package_id"});
    if (cores > 0) families.add(kMachineCores, cores);
    if (sockets > 0) families.add(kMachineSockets, sockets);
    families.add(kMachineBooks, count_distinct({"book_id"}));
    families.add(kMachineDrawers, count_distinct({"drawer_id"}));
  }

  void add_modules(MachineFamilies& families) const {
    const std::string edac = join_path(settings_.paths.sysfs, "devices/system/edac/mc");
    for (const auto& [controller, directory] : numbered_entries(edac, "mc")) {
      for (const auto& [dimm, path] : numbered_entries(directory, "dimm")) {
        const auto type = read_line(path + "/dimm_mem_type");
        const Number bytes = multiplied(read_number(path + "/size"), uint64_t{1} << 20);
        if (!type || !bytes) continue;
        families.add(kDimmCount, 1, {{"type", *type}});
        families.add(kDimmCapacity, *bytes, {{"type", *type}});
      }
    }
  }

  void add_versions(MachineFamilies& families) const {
    const Paths& paths = settings_.paths;
    auto release = read_file(join_path(paths.rootfs, "etc/os-release")).or_absent();
    if (!release) release = read_file(join_path(paths.rootfs, "usr/lib/os-release")).or_absent();
    families.add_without_identity(
        kVersionInfo, 1,
        {{"cadvisorVersion", "cgmeter-" + std::string(version())},
         {"kernelVersion", read_line(join_path(paths.procfs, "sys/kernel/osrelease")).value_or("")},
         {"osVersion", std::string(release ? parse_os_name(*release) : "")}});
  }

  const Settings& settings_;
  ProcFiles& proc_;
  CpuModel model_ = read_cpu_model(settings_.paths);
  MachineDescription<Hardware> description_{settings_};
};

}  // namespace

const CollectorFactory make_machine_collector = stateful<MachineCollector>;

}  // namespace cgmeter
