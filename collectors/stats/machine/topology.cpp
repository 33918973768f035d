#include <set>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/sysfs.h"
#include "collectors/stats/context.h"
#include "collectors/stats/machine/machine_description.h"
#include "metrics/machine_families.h"

namespace cgmeter {
namespace {

using Directories = std::map<uint64_t, std::string>;

/// Reads a cache size such as "512K".
Number read_cache_bytes(const std::string& path) {
  std::string size = read_line(path).value_or("");
  if (!size.ends_with('K')) return std::nullopt;
  size.pop_back();
  return multiplied(parse_unsigned(size), 1024);
}

/// Reads a NUMA node's memory size from a line such as "Node 0 MemTotal: 1024 kB".
Number read_node_bytes(const std::string& path) {
  const auto text = read_file(path).or_absent();
  const size_t at = text ? text->find("MemTotal:") : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  return parse_meminfo(std::string_view(*text).substr(at)).value_or(HostMemory{}).total;
}

class TopologyCollector final : public Collector {
 public:
  explicit TopologyCollector(StatsContext& context)
      : settings_(context.settings), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    const std::string& sysfs = settings_.paths.sysfs;
    const Directories nodes = numbered_entries(join_path(sysfs, "devices/system/node"), "node");
    const HugePages huge_pages = read_huge_pages(nodes);
    const Hardware now{online_cpus_or_none(sysfs), proc_.memory(scrape.number).total, huge_pages};
    description_.add_to(scrape.reading, now, [&](MachineFamilies& families) {
      add_cpus(families);
      add_nodes(nodes, huge_pages, families);
    });
  }

 private:
  // By node and page size in KiB.
  using HugePages = std::map<std::pair<uint64_t, uint64_t>, uint64_t>;
  /// What can change: the online CPUs, the memory and the huge pages.
  using Hardware = std::tuple<std::vector<int>, Number, HugePages>;

  static HugePages read_huge_pages(const Directories& nodes) {
    HugePages pages;
    for (const auto& [node, directory] : nodes) {
      for (const auto& [kib, path] :
           numbered_entries(directory + "/hugepages", "hugepages-", "kB")) {
        if (const Number count = read_number(path + "/nr_hugepages")) pages[{node, kib}] = *count;
      }
    }
    return pages;
  }

  void add_cpus(MachineFamilies& families) const {
    std::set<std::string> caches_seen;
    for (const auto& [cpu, directory] : online_cpu_directories(settings_.paths.sysfs)) {
      const Directories links = numbered_entries(directory, "node");
      const std::string node = std::to_string(links.empty() ? 0 : links.begin()->first);
      const auto core = read_line(directory + "/topology/core_id");
      const size_t threads = read_cpu_list(directory + "/topology/thread_siblings_list")
                                 .value_or(std::vector<int>{})
                                 .size();
      if (!core || threads == 0) continue;
      families.add(kThreadSiblings, threads,
                   {{"node_id", node}, {"core_id", *core}, {"thread_id", std::to_string(cpu)}});

      for (const auto& [index, path] : numbered_entries(directory + "/cache", "index")) {
        const Number bytes = read_cache_bytes(path + "/size");
        const std::string level = read_line(path + "/level").value_or("");
        const std::string type = read_line(path + "/type").value_or("");
        const std::string users = read_line(path + "/shared_cpu_list").value_or(*core);
        if (!bytes || !caches_seen.insert(join({node, level, type, users}, " ")).second) continue;
        const bool shared = parse_range_list(users).value_or(std::vector<int>{}).size() > threads;
        families.add(kCacheCapacity, *bytes,
                     {{"node_id", node},
                      {"core_id", shared ? "" : *core},
                      {"type", type},
                      {"level", level}});
      }
    }
  }

  static void add_nodes(const Directories& nodes, const HugePages& huge_pages,
                        MachineFamilies& families) {
    for (const auto& [node, directory] : nodes) {
      const std::string name = std::to_string(node);
      if (const Number bytes = read_node_bytes(directory + "/meminfo")) {
        families.add(kNodeMemory, *bytes, {{"node_id", name}});
      }
      // The file has one distance for each existing node. Node numbers can have gaps, so a
      // distance's position is not the node's number.
      const std::string line = read_line(directory + "/distance").value_or("");
      std::string_view distances = line;
      for (const auto& [target, unused] : nodes) {
        if (const Number distance = parse_unsigned(take_word(distances))) {
          families.add(kNodeDistance, *distance,
                       {{"node_id", name}, {"target_node_id", std::to_string(target)}});
        }
      }
    }
    for (const auto& [place, count] : huge_pages) {
      families.add(
          kNodeHugePages, count,
          {{"node_id", std::to_string(place.first)}, {"page_size", std::to_string(place.second)}});
    }
  }

  const Settings& settings_;
  ProcFiles& proc_;
  MachineDescription<Hardware> description_{settings_};
};

}  // namespace

const CollectorFactory make_topology_collector = stateful<TopologyCollector>;

}  // namespace cgmeter
