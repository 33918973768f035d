#include "collectors/perf/host/topology.h"

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/proc_parse.h"
#include "collectors/kernel/sysfs.h"

namespace cgmeter {
namespace {

std::map<int, uint64_t> read_nodes_by_cpu(const std::string& sysfs) {
  std::map<int, uint64_t> nodes;
  for (const auto& [node, path] :
       numbered_entries(join_path(sysfs, "devices/system/node"), "node")) {
    for (const int cpu : read_cpu_list(path + "/cpulist").value_or(std::vector<int>())) {
      nodes[cpu] = node;
    }
  }
  return nodes;
}

std::vector<Pmu> read_pmus(const std::string& sysfs) {
  std::vector<Pmu> pmus;
  const std::string directory = join_path(sysfs, "bus/event_source/devices");
  const auto names = list_directory(directory).or_absent();
  if (!names) return pmus;
  for (const std::string& name : *names) {
    Pmu pmu{name, join_path(directory, name)};
    const auto type = read_number(pmu.directory + "/type");
    if (!type) continue;
    pmu.type = static_cast<uint32_t>(*type);
    // Core PMUs that serve only some CPUs list them in `cpus`; uncore PMUs have a `cpumask`.
    pmu.cpus = read_cpu_list(pmu.directory + "/cpus");
    if (pmu.cpus || name == "cpu") {
      pmu.kind = PmuKind::core;
    } else {
      pmu.cpus = read_cpu_list(pmu.directory + "/cpumask");
      if (pmu.cpus) pmu.kind = PmuKind::uncore;
    }
    if (pmu.kind == PmuKind::core && pmu.cpus && !pmu.cpus->empty()) {
      const auto midr = read_line(fmt::format(
          "{}/devices/system/cpu/cpu{}/regs/identification/midr_el1", sysfs, pmu.cpus->front()));
      pmu.midr = parse_unsigned_any_base(midr.value_or("")).value_or(0);
    }
    pmus.push_back(std::move(pmu));
  }
  return pmus;
}

std::set<int> read_isolated_cpus(const std::string& sysfs) {
  std::set<int> isolated;
  for (const char* file : {"devices/system/cpu/isolated", "devices/system/cpu/nohz_full",
                           "fs/cgroup/cpuset.cpus.isolated"}) {
    const auto listed = read_cpu_list(join_path(sysfs, file));
    if (listed) isolated.insert(listed->begin(), listed->end());
  }
  return isolated;
}

}  // namespace

Result<std::vector<int>> read_chosen_cpus(const std::string& sysfs, const CpuChoice& choice) {
  auto cpus = read_online_cpus(sysfs);
  if (!cpus) return cpus;
  Topology topology{.choice = choice};
  if (choice.kind == CpuChoice::housekeeping) topology.isolated = read_isolated_cpus(sysfs);
  std::erase_if(*cpus, [&](int cpu) { return !topology.is_chosen(cpu); });
  return cpus;
}

Result<Topology> Topology::read(const std::string& sysfs, const CpuChoice& choice) try {
  const auto online = read_online_cpus(sysfs);
  if (!online) return online.error();
  Topology topology;
  std::map<int, uint64_t> nodes = read_nodes_by_cpu(sysfs);
  for (const int number : *online) {
    // A file is missing, or holds -1, where the platform has no such level.
    const auto id = [&](std::string_view file) {
      return read_number(
          fmt::format("{}/devices/system/cpu/cpu{}/topology/{}", sysfs, number, file));
    };
    topology.cpus.push_back({number, id("physical_package_id").value_or(0),
                             id("die_id").value_or(0), id("core_id").value_or(number),
                             nodes[number]});
  }
  topology.pmus = read_pmus(sysfs);
  topology.isolated = read_isolated_cpus(sysfs);
  topology.choice = choice;
  return topology;
} catch (const Failure& shortage) {
  return shortage.error();
}

const Pmu* Topology::find_pmu(std::string_view name) const {
  const auto found = std::ranges::find(pmus, name, &Pmu::name);
  return found == pmus.end() ? nullptr : &*found;
}

std::vector<const Pmu*> Topology::core_pmus() const {
  std::vector<const Pmu*> found;
  for (const Pmu& pmu : pmus) {
    if (pmu.kind == PmuKind::core) found.push_back(&pmu);
  }
  return found;
}

bool Topology::is_chosen(int cpu) const {
  if (choice.kind == CpuChoice::listed) return std::ranges::binary_search(choice.list, cpu);
  return choice.kind == CpuChoice::all || !isolated.contains(cpu);
}

std::vector<Cpu> Topology::cpus_of(std::string_view pmu) const {
  const Pmu* found = find_pmu(pmu);
  const bool uncore = found != nullptr && found->kind == PmuKind::uncore;
  std::vector<Cpu> served = cpus;
  std::erase_if(served, [&](const Cpu& cpu) {
    if (!uncore && !is_chosen(cpu.number)) return true;
    return found != nullptr && found->cpus && !std::ranges::binary_search(*found->cpus, cpu.number);
  });
  return served;
}

std::optional<int> Topology::trial_cpu_of(std::string_view pmu) const {
  const std::vector<Cpu> served = cpus_of(pmu);
  for (const Cpu& cpu : served) {
    if (!isolated.contains(cpu.number)) return cpu.number;
  }
  return served.empty() ? std::nullopt : std::optional(served.front().number);
}

LabelSet aggregation_labels(const Cpu& cpu, Aggregation aggregation) {
  const std::string socket = std::to_string(cpu.socket);
  const std::string die = std::to_string(cpu.die);
  switch (aggregation) {
    case Aggregation::total:
      break;
    case Aggregation::socket:
      return {{"socket", socket}};
    case Aggregation::die:
      return {{"die", die}, {"socket", socket}};
    case Aggregation::node:
      return {{"node", std::to_string(cpu.node)}};
    case Aggregation::core:
      return {{"core", std::to_string(cpu.core)}, {"die", die}, {"socket", socket}};
    case Aggregation::cpu:
      return {{"cpu", std::to_string(cpu.number)}};
  }
  return {};
}

std::string cpu_id(std::string_view cpuinfo) {
  const auto number = [&](std::string_view key) {
    return parse_unsigned_any_base(cpuinfo_field(cpuinfo, key).value_or("")).value_or(0);
  };
  if (cpuinfo_field(cpuinfo, "CPU implementer")) {
    std::string id = fmt::format("arm-{:X}-{:X}", number("CPU implementer"), number("CPU part"));
    if (!cpuinfo_field(cpuinfo, "CPU revision")) return id;
    return fmt::format("{}-r{}p{}", id, number("CPU variant"), number("CPU revision"));
  }
  const auto vendor = cpuinfo_field(cpuinfo, "vendor_id");
  if (!vendor) return "unknown";
  return fmt::format("{}-{}-{:X}", *vendor, number("cpu family"), number("model"));
}

}  // namespace cgmeter
